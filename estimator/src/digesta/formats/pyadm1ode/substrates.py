"""PyADM1ODE's substrate files, in its own schema and in the measured one."""

import re
from pathlib import Path
from typing import Any

from digesta.base.errors import InputError
from digesta.formats.mistakes import checked
from digesta.formats.pyadm1ode.documents import read_document
from digesta.formats.pyadm1ode.measured import Measured
from digesta.formats.pyadm1ode.native import Native

_WITHOUT_EFFECT = re.compile(r"name|id|cost|BGP|T|Temp|ADF|MP_\w+|kdis|khyd_\w+|km_\w+")
_NOT_HONOURED = re.compile(
    r"NDICP|COD_S|SIin|X_bac|X_meth|age|BMP_recovery|(roh|M)_\w+|K[aw]\w+|N_aa|V_m|CH4_cod_2_mol"
)


def read_substrate(path: Path) -> dict[str, Any]:
    """The `[substrates.<name>]` table that describes the same substrate."""
    document = read_document(path)
    if refused := [key for key in document if _NOT_HONOURED.fullmatch(str(key))]:
        raise InputError(
            f"{path}: digesta cannot honour {', '.join(refused)}. Remove that from the file, or "
            "give the substrate by its `influent`."
        )
    keys = {
        key: value for key, value in document.items() if not _WITHOUT_EFFECT.fullmatch(str(key))
    }
    described = checked(Measured, keys, path) if "schema" in keys else checked(Native, keys, path)
    try:
        return described.table()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
