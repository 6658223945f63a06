"""What SIGTERM and Ctrl-C do to an agent's process, and to its tasks."""

import signal

import pytest
from agent_scenes import holder, outcomes, until_state


def hold(mesh, process, capability="hold"):
    handle = mesh.submit(capability, max_attempts=1)
    assert process.until("holding") == handle.id
    return handle


def nap(mesh):
    handle = mesh.submit("nap")
    until_state(handle, "suspended")
    return handle


@pytest.mark.parametrize("how", ["run", "async", "busy"])
def test_sigterm_drains_and_the_process_exits_with_0(mesh, url, namespace, how):
    with holder(url, namespace, how) as process:
        held, napping = hold(mesh, process), nap(mesh)
        process.terminate()
        assert process.until("unwound") == "PARKED"
        until_state(napping, "waiting")
        # As under a wrapper, which passes on a signal that the process has had already.
        process.terminate()
        later = mesh.submit("hold")
        process.stdin.write("\n")
        assert process.wait() == 0
        assert process.stdout.read() == ("cleaned up\n" if how == "busy" else "left sigterm\n")
    assert (held.result(), outcomes(held), outcomes(later)) == ("held", ["succeeded"], [])


def test_at_its_deadline_it_hands_its_tasks_back_and_exits_though_its_handlers_go_on(mesh, url, namespace):
    with holder(url, namespace, "hasty") as process:
        # A forked child has the agent's handler of the signal, and none of the agent.
        assert mesh.call("fork") == -signal.SIGTERM
        handles = [hold(mesh, process), hold(mesh, process, "hold.loop")]
        process.terminate()
        assert process.wait() == 0
    assert [outcomes(handle) for handle in handles] == [["released"]] * 2


def test_a_program_that_listens_too_decides_when_to_exit(mesh, url, namespace):
    mesh.serve("echo", capabilities={"echo": lambda input: input})
    with holder(url, namespace, "listening") as process:
        process.terminate()
        assert process.wait() == 7
        assert process.stdout.read() == "heard\nleft sigterm and called\n"


def test_an_agent_can_leave_sigterm_alone(url, namespace):
    with holder(url, namespace, "deaf") as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_ctrl_c_drains_and_a_second_hands_the_tasks_back(mesh, url, namespace):
    with holder(url, namespace, "run") as process:
        held = hold(mesh, process)
        nap(mesh)
        process.send_signal(signal.SIGINT)
        assert "Ctrl-C again" in process.until("agent")
        process.until("unwound")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert process.stdout.read() == "left closed\n"
    assert outcomes(held) == ["released"]
