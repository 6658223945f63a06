import ast
import re
import textwrap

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


def test_the_example_of_finding_and_rating_runs(mesh, url, namespace, monkeypatch, capsys):
    monkeypatch.setenv("REACH_URL", url)
    monkeypatch.setenv("REACH_NAMESPACE", namespace)
    mesh.serve("post", capabilities={"parcel.track": lambda input, task: f"{input['order']} of {task.session}"})
    page = (ROOT / "docs/python-mesh.md").read_text()
    exec(re.search("## Finding and rating\n\n```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out.splitlines()[0] == "123 of customer-7"


def test_every_python_block_of_the_manual_compiles():
    blocks = [
        (page, text.count("\n", 0, block.start(1)), block[1])
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for text in [page.read_text(encoding="utf-8")]
        for block in re.finditer(r"^ *```python\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    ]
    assert len(blocks) > 10
    for page, lines_before, block in blocks:
        # Padded, so that an error gives its line in the page.
        compile("\n" * lines_before + textwrap.dedent(block), page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
