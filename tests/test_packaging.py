"""`make wheel-test` borrows the developers' libraries, so it would not miss an undeclared one."""

import configparser
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# Each is a part of a declared library, or pinned by it.
COMES_WITH = {"llvmlite": "numba", "markupsafe": "jinja2", "pydantic_core": "pydantic"}


def test_the_orchestrator_declares_the_libraries_that_it_imports():
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[1] / "setup.cfg")
    lines = setup["options"]["install_requires"] + setup["options.extras_require"]["ray"]
    declared = {canonicalize_name(Requirement(line).name) for line in lines.split()}

    graph = grimp.build_graph("testbed", include_external_packages=True, cache_dir=None)
    ours = [name for name in graph.find_descendants("testbed") if ".agent." not in name]
    imported = {name for module in ours for name in graph.find_modules_directly_imported_by(module)}
    libraries = (
        {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"testbed"}
    )
    providers = packages_distributions()
    assert declared >= {
        canonicalize_name(providers[COMES_WITH.get(name, name)][0]) for name in libraries
    }
