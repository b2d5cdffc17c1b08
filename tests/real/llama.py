"""A small real model behind llama.cpp's server, on loopback."""

import asyncio
import contextlib
import json
import shutil
import subprocess
from pathlib import Path

import aiohttp
import gguf
import numpy as np
from huggingface_hub import snapshot_download

from tests.standins.serving import free_port

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = Path(__file__).with_name("tools.jinja")  # the model's own template ignores tools


@contextlib.asynccontextmanager
async def llama_server(cache):
    assert shutil.which("llama-server"), "put llama.cpp's llama-server on PATH, or give a key"
    if not (weights := cache / "model.gguf").exists():
        patterns = ["config.json", "tokenizer.json", "model.safetensors"]
        convert(Path(snapshot_download(REPOSITORY, allow_patterns=patterns)), cache / "partial")
        (cache / "partial").rename(weights)
    port = free_port()
    command = ["llama-server", "-m", weights, "--host", "127.0.0.1", "--port", str(port)]
    command += ["-c", "4096", "-np", "1", "--jinja", "--offline", "--chat-template-file", TEMPLATE]
    with subprocess.Popen([*command, "--temp", "0"], stderr=subprocess.DEVNULL) as server:
        try:
            while not await _is_up(url := f"http://127.0.0.1:{port}"):
                assert server.poll() is None, "llama-server stopped"
                await asyncio.sleep(0.2)
            yield url
        finally:
            server.kill()


async def _is_up(url):
    with contextlib.suppress(aiohttp.ClientError):
        async with aiohttp.request("GET", f"{url}/health") as response:
            return response.ok
    return False


def convert(folder, target):
    """Safetensors to GGUF, without PyTorch."""
    config, tokenizer = (
        json.loads((folder / f"{n}.json").read_bytes()) for n in ("config", "tokenizer")
    )
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    writer = gguf.GGUFWriter(target, "llama")
    for name, value in {
        "block_count": config["num_hidden_layers"],
        "context_length": config["max_position_embeddings"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "head_count": config["num_attention_heads"],
        "head_count_kv": config["num_key_value_heads"],
        "rope_freq_base": config["rope_theta"],
        "layer_norm_rms_eps": config["rms_norm_eps"],
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
        "token_list": sorted(vocabulary, key=vocabulary.get),
        "token_types": [3 if n in special else 1 for n in range(len(vocabulary))],
        "token_merges": tokenizer["model"]["merges"],
        "bos_token_id": config["bos_token_id"],
        "eos_token_id": config["eos_token_id"],
        "add_bos_token": False,
    }.items():
        getattr(writer, f"add_{name}")(value)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in _tensors(folder / "model.safetensors"):
        if "q_proj" in name or "k_proj" in name:  # llama.cpp interleaves each head's two halves
            tensor = (
                tensor.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            )
        stored = tensor if tensor.ndim == 1 else tensor.astype("<f2")
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(path):
    data = path.read_bytes()
    body = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:body]).items():
        if name != "__metadata__":
            start, end = entry["data_offsets"]
            bfloat16 = np.frombuffer(data[body + start : body + end], "<u2")
            yield name, (bfloat16.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
