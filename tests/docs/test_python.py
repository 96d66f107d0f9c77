"""A page's Python blocks run, in order."""

import testbed
from tests.docs.pages import PAGES, blocks, each

FOLLOWED_ELSEWHERE = "tutorial.md", "extending.md"


@each(page for page in PAGES if blocks(page, "python") and page.name not in FOLLOWED_ELSEWHERE)
def test_blocks_run(page, reader):
    if "testbed.load(" in page.read_text():
        testbed.run("n16.yaml", quiet=True)
    problem = testbed.load_problem("problem.yaml", steps=20)
    graph = testbed.read_topology("Abilene.graphml")
    given = {"problem": problem, "topology": graph}
    for block in blocks(page):
        if block.file:
            block.save()
        if block.language == "python":
            exec(compile("\n" * block.line + block.text, page, "exec"), given)
