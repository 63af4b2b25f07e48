"""Each key of each family's config is changed in turn. tfvk must agree, or refuse it by name."""

import inspect
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import tfvk

PARITY = Path(__file__).parent.parent / "parity"
FOLDERS = [*sorted((PARITY / "families").iterdir()), PARITY / "hf-gpt2", PARITY / "hf-bert"]
IDS = [[5, 9, 2, 30, 7, 7, 11, 4, 21, 6, 13]]
GONE = object()
YARN = {"rope_type": "yarn", "rope_theta": 30.0, "factor": 4.0}
OTHER_VALUES = {
    "hidden_act": ["relu", "gelu", "silu", "gelu_new", "gelu_fast", "quick_gelu", "swish"],
    "rope_type": ["default", "linear", "dynamic", "yarn"],
    "rope_scaling": [YARN, YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}, YARN | {"mscale": 2.0}],
    "per_layer_config": [{"0": {"rms_norm_eps": 1.0}}, {"1": {"skip": ["attention"]}}],
    "layer_types": [["sliding_attention", "full_attention"], ["full_attention"] * 2],
    "position_embedding_type": ["relative_key"],
    "mlp_only_layers": [[], [0]],
}
for alias in "hidden_activation", "activation_function":
    OTHER_VALUES[alias] = OTHER_VALUES["hidden_act"]
OTHER_VALUES |= {"type": OTHER_VALUES["rope_type"], "rope_parameters": OTHER_VALUES["rope_scaling"]}
# They choose the model, or how transformers stores and returns its numbers.
KEPT = {"model_type", "architectures", "dtype", "torch_dtype", "return_dict"}


def load(folder):
    is_masked = json.loads(Path(folder, "config.json").read_text())["model_type"] == "bert"
    kind = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    eagerly = {"attn_implementation": "eager", "experts_implementation": "eager"}
    return kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True, **eagerly)


def keys_in_the_source(theirs):
    """All that the model's code reads from a config, whether or not its class declares them."""
    modules = [inspect.getmodule(theirs), inspect.getmodule(theirs.config_class)]
    modules += [transformers.masking_utils, transformers.modeling_rope_utils]
    source = "".join(map(inspect.getsource, modules))
    read = r'(?:config\.|attr\((?:self\.)?(?:config|self), "|kwargs\.(?:get|pop)\(")(\w+)'
    found = {*re.findall(read, source), *theirs.config_class().to_dict(), "per_layer_config"}
    return found | set(theirs.config_class.attribute_map)


def other_values(key, value):
    if key in OTHER_VALUES:
        return [*OTHER_VALUES[key], None, GONE]
    if isinstance(value, bool):
        return [not value, GONE]
    if isinstance(value, int | float):
        return [value * 2 or 1, None, GONE]
    return [False, 3] if value is None else [GONE]


def changed_configs(config, keys):
    for key in sorted({*keys, *config} - KEPT):
        value = config.get(key)
        for other in other_values(key, value):
            yield key, other, {k: v for k, v in (config | {key: other}).items() if v is not GONE}
        if isinstance(value, dict) and (key.startswith("rope") or key.endswith("_attention")):
            inner = ["partial_rotary_factor", "mscale", "attention_factor", "truncate"]
            for name, other, changed in changed_configs(value, inner):
                yield name, other, config | {key: changed}


def their_logits():
    """None if transformers cannot run it with all of its weights."""
    try:
        model, loading = load("model")
        with torch.no_grad():
            logits = model(torch.tensor(IDS)).logits.numpy()
    except Exception:
        return None
    return None if loading["missing_keys"] or not np.isfinite(logits).all() else logits


def outcome(config):
    """What is wrong, or None; and whether both ran."""
    Path("model/config.json").write_text(json.dumps(config))
    if (wanted := their_logits()) is None:
        return None, False
    try:
        with tfvk.Model(checkpoint="model", frozen=True) as model:
            error = np.abs(model.logits(IDS) - wanted).max()
    except tfvk.InputError as refusal:
        return str(refusal), False
    return None if error < 1e-4 * np.abs(wanted).max() else f"off by {error:.2g}", True


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_each_key_is_honoured_or_refused_by_name(folder):
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    shutil.copytree(folder, "model")
    config = json.loads((folder / "config.json").read_text())
    without_types = {key: value for key, value in config.items() if key != "layer_types"}
    tried = list(changed_configs(config, keys_in_the_source(type(load("model")[0]))))
    for key in "sliding_window_pattern", "_sliding_window_pattern":
        tried.append((key, 2, without_types | {key: 2}))

    faults, compared = [], 0
    for key, value, changed in tried:
        fault, was_run = outcome(changed)
        compared += was_run
        leaves_tensors_out = fault and "is no part of the model" in fault
        if fault and key not in fault and not leaves_tensors_out:
            faults.append(f"{key}={'gone' if value is GONE else value}: {fault}")
    assert not faults, "\n".join(faults)
    assert compared > 50
