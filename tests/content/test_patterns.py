import pkgutil
import re
from importlib import import_module

import pytest

import carrycost
from carrycost.content.patterns import pattern


def test_a_pattern_is_compiled_on_first_use():
    broken = pattern("(")
    with pytest.raises(re.error):
        broken.match("")
    assert pattern(rb"a+", re.IGNORECASE).findall(b"aA b a") == [b"aA", b"a"]


def test_every_pattern_in_the_source_compiles():
    names = (found.name for found in pkgutil.walk_packages(carrycost.__path__, "carrycost."))
    values = (value for name in names for value in vars(import_module(name)).values())
    lazy = [value for value in values if type(value) is type(pattern(""))]
    assert lazy
    assert all(one.groups >= 0 for one in lazy)
