"""Small files of our own, in the shapes that PyADM1ODE writes."""

import json

import yaml

from digesta.plant import STATE_NAMES

SLURRY = {
    **{"TS": 100.0, "NH4": 1.4, "BGP": 300.0, "BMP": 170.0, "Temp": 15.0, "pH": 7.2},
    **{"fRF": 0.2, "fRP": 0.15, "fRFe": 0.05, "fRA": 0.2, "KS43": 90.0, "FFS": 3.0},
    **{"aXI": 0.4, "aSi": 0.05, "fOTSrf": 0.5, "fsOTS": 0.75, "ffOTS": 0.25},
}
MEASURED = {
    **{"schema": "measured", "TS": 10, "VS": 90, "RP": 10, "RL": 4, "NDF": 45, "ADL": 5},
    **{"D_VS": 0.8, "pH": 7.0, "Snh4": 1.8, "TAC": 100, "Sac": 3.0, "Spro": 0.74, "cost": 40},
}
# A digester whose ions and headspace are far from their equilibria.
STATE = dict.fromkeys(STATE_NAMES, 0.01) | {
    **{"S_h2": 1e-7, "S_ac": 0.3, "S_co2": 0.15, "S_nh4": 0.11, "X_I": 33.0, "X_PS_ch": 9.0},
    **dict.fromkeys(("X_su", "X_aa", "X_fa", "X_c4", "X_pro", "X_h2"), 0.4),
    **{"X_ac": 1.1, "S_cation": 0.05, "S_hco3_ion": 0.1, "S_nh3": 0.003},
    **{"p_gas_h2": 1e-5, "p_gas_ch4": 0.6, "p_gas_co2": 0.4, "pTOTAL": 1.00001},
}


def digester(name, feed=(), **keys):
    state = {"adm1_state": list(STATE.values()), "Q_substrates": [*feed, *[0] * (10 - len(feed))]}
    sizes = {"V_liq": 900, "V_gas": 120, "T_ad": 313.15}
    return {"component_id": name, "component_type": "digester", "state": state} | sizes | keys


def plant_json(folder, components, *links):
    connections = [dict(zip(("from", "to", "type"), link.split(), strict=True)) for link in links]
    plant = {"plant_name": "Hill Farm", "components": components, "connections": connections}
    return written(folder / "plant.json", plant)


def artifact(folder, **sections):
    head = {"schema_version": 1, "metadata": {"plant_id": "hill", "calibration_run_id": 7}}
    return written(folder / "calibration.yaml", head | sections)


def written(path, document):
    if path.suffix == ".xml":
        params = "".join(f'<param name="{k}" value="{v}" unit="-"/>' for k, v in document.items())
        path.write_text(f'<?xml version="1.0"?><substrate name="Ours">{params}</substrate>')
    elif path.suffix == ".toml":
        path.write_text("".join(f"{key} = {value!r}\n" for key, value in document.items()))
    elif path.suffix == ".csv":
        path.write_text(",".join(document) + "\n" + ",".join(map(str, document.values())) + "\n")
    else:
        path.write_text((json.dumps if path.suffix == ".json" else yaml.safe_dump)(document))
    return path
