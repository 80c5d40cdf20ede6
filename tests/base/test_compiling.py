import shutil
import subprocess
import sys
from pathlib import Path

from digesta.base import compiling


def test_a_change_to_a_helper_reaches_the_compiled_code_of_another_file(tmp_path):
    base = tmp_path / "digesta" / "base"
    base.mkdir(parents=True)
    for folder in (base, base.parent):
        (folder / "__init__.py").touch()
    shutil.copy(compiling.__file__, base)
    Path(base, "user.py").write_text(
        "from digesta.base.compiling import compiled\n"
        "from digesta.base.helper import VALUE\n"
        "value = compiled({})(lambda: VALUE)\n"
    )
    command = [sys.executable, "-B", "-c", "from digesta.base.user import value; print(value())"]
    for value in ("1", "2"):
        Path(base, "helper.py").write_text(f"VALUE = {value}\n")
        environment = {compiling.CACHE_VARIABLE: str(tmp_path / "cache")}
        assert subprocess.check_output(command, cwd=tmp_path, env=environment).split() == [
            value.encode()
        ]
