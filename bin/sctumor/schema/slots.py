"""Adding results to an AnnData without replacing anything of the user's.

uns["sctumor"] lists the keys that sctumor owns. A user's obs column that has one of its names moves to input_<name>.
A user's obsm or uns entry stays, and sctumor's takes another key, such as X_sctumor_umap.
"""

import logging
from typing import Any

import pandas as pd
from anndata import AnnData

from sctumor.schema import keys
from sctumor.schema.errors import InputError

logger = logging.getLogger(__name__)


def get_state(adata: AnnData) -> dict[str, Any]:
    """uns["sctumor"], or an empty dictionary."""
    state: dict[str, Any] = adata.uns.get(keys.STATE, {})
    return state


def get_result_entries(adata: AnnData, key: str, content: str, function: str) -> dict[str, Any]:
    """uns["sctumor"][key], which `function` of sctumor.tl adds. `content` describes it in the error message."""
    if key not in get_state(adata):
        raise InputError(f"adata has no {content}. Run sctumor.tl.{function}.")
    return dict(get_state(adata)[key])


def update_state(adata: AnnData, entries: dict[str, Any]) -> None:
    """A new dictionary is assigned, since copies and views of `adata` may share the old one."""
    adata.uns[keys.STATE] = get_state(adata) | entries


def list_owned_columns(adata: AnnData) -> list[str]:
    return [name for name in get_state(adata).get(keys.OWNED_OBS, []) if name in adata.obs]


def get_user_columns(adata: AnnData) -> pd.DataFrame:
    """The user's obs columns, under their original names."""
    owned = list_owned_columns(adata)
    return adata.obs.drop(columns=owned).rename(columns={keys.INPUT_PREFIX + name: name for name in owned})


def add_columns(adata: AnnData, columns: pd.DataFrame) -> None:
    """`columns` has one row for each cell, in order."""
    obs, owned = adata.obs.copy(deep=False), list_owned_columns(adata)
    for name in columns:
        if name in obs and name not in owned:
            new_name = keys.INPUT_PREFIX + name
            while new_name in obs:
                new_name = keys.INPUT_PREFIX + new_name
            obs = obs.rename(columns={name: new_name})
            logger.info("obs[%r] of the input is now obs[%r].", name, new_name)
        obs[name] = columns[name].array
    adata.obs = obs
    update_state(adata, {keys.OWNED_OBS: list(dict.fromkeys([*owned, *columns]))})


def _get_slot(adata: AnnData, registry: str) -> Any:
    return adata.obsm if registry == keys.OWNED_OBSM else adata.uns


def _add_entry(adata: AnnData, registry: str, key: str, value: Any) -> None:
    slot, owned = _get_slot(adata, registry), dict(get_state(adata).get(registry, {}))
    if key not in owned:
        # Readers take obsm["spatial"] for the input's coordinates, so only a sample has sctumor's under that key.
        is_taken = key in slot or (key == keys.SPATIAL and not get_state(adata).get(keys.IS_SAMPLE))
        alternative = f"X_sctumor_{key[2:]}" if key.startswith("X_") else f"sctumor_{key}"
        owned[key] = alternative if is_taken else key
    slot[owned[key]] = value
    update_state(adata, {registry: owned})


def add_obsm(adata: AnnData, key: str, values: Any) -> None:
    _add_entry(adata, keys.OWNED_OBSM, key, values)


def add_uns(adata: AnnData, key: str, value: Any) -> None:
    _add_entry(adata, keys.OWNED_UNS, key, value)


def get_owned_entries(adata: AnnData, registry: str) -> dict[str, Any]:
    """sctumor's entries of obsm (`keys.OWNED_OBSM`) or uns (`keys.OWNED_UNS`), by their usual keys."""
    slot, owned = _get_slot(adata, registry), get_state(adata).get(registry, {})
    return {key: slot[actual_key] for key, actual_key in owned.items() if actual_key in slot}


def remove_results(adata: AnnData) -> None:
    """Undo every addition. The coordinates and image of an AnnData from `read_results` stay, as its only ones."""
    adata.obs = get_user_columns(adata)
    for registry in (keys.OWNED_OBSM, keys.OWNED_UNS):
        for key in set(get_state(adata).get(registry, {}).values()) - {keys.SPATIAL}:
            _get_slot(adata, registry).pop(key, None)
    adata.uns.pop(keys.STATE, None)
