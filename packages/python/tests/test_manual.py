import re

from meshes import ROOT


def test_the_examples_of_the_python_page_run_as_printed(mesh, url, namespace, monkeypatch, capsys):
    monkeypatch.setenv("REACH_URL", url)
    monkeypatch.setenv("REACH_NAMESPACE", namespace)
    capabilities = {
        "text.clean": lambda input, task: {"text": input["text"].strip()},
        "chat.reply": lambda input, task: task.emit(f"{input['text']} to you\n"),
    }
    mesh.serve("examples", capabilities=capabilities)
    for example in re.findall("```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {})
    assert capsys.readouterr().out == "{'text': 'hi'}\nHello to you\n{'text': 'hi'}\n"
