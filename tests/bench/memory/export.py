"""Makes a folder for `embedding_model` from a BERT model's safetensors, where no ONNX can be had.

`python -m tests.bench.memory.export REPOSITORY FOLDER`. It needs `pip install onnx`.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper, save

repository, folder = sys.argv[1], Path(sys.argv[2])
(folder / "onnx").mkdir(parents=True, exist_ok=True)
for file in ("config", "tokenizer", "tokenizer_config", "special_tokens_map"):
    shutil.copyfile(hf_hub_download(repository, f"{file}.json"), folder / f"{file}.json")
config = json.loads((folder / "config.json").read_text())
data = np.memmap(hf_hub_download(repository, "model.safetensors"), mode="r")
start = 8 + int.from_bytes(data[:8], "little")
tensors, nodes, constants = json.loads(bytes(data[8:start])), [], []


def constant(array):
    constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(constants)}"))
    return constants[-1].name


def weight(name):
    low, high = tensors[name]["data_offsets"]
    return np.frombuffer(data[start + low : start + high], "<f4").reshape(tensors[name]["shape"])


def op(kind, *inputs, **attributes):
    names = [each if isinstance(each, str) else constant(each) for each in inputs]
    nodes.append(helper.make_node(kind, names, [f"n{len(nodes)}"], **attributes))
    return nodes[-1].output[0]


def dense(x, name):
    return op("Add", op("MatMul", x, weight(f"{name}.weight").T), weight(f"{name}.bias"))


def norm(x, y, name):
    scale, bias = weight(f"{name}.LayerNorm.weight"), weight(f"{name}.LayerNorm.bias")
    return op("LayerNormalization", op("Add", x, y), scale, bias, epsilon=config["layer_norm_eps"])


def heads(x, name, order):
    shape = [0, 0, config["num_attention_heads"], -1]
    return op("Transpose", op("Reshape", dense(x, name), shape), perm=order)


places = weight("embeddings.position_embeddings.weight")
places = places + weight("embeddings.token_type_embeddings.weight")[0]
x = op("Gather", weight("embeddings.word_embeddings.weight"), "input_ids")
x = norm(x, op("Slice", places, [0], op("Shape", "input_ids", start=1)), "embeddings")
mask = op("Sub", op("Cast", "attention_mask", to=TensorProto.FLOAT), np.float32(1))
mask = op("Unsqueeze", op("Mul", mask, np.float32(1e9)), [1, 2])
root = np.float32(config["hidden_size"] / config["num_attention_heads"]) ** 0.5
for number in range(config["num_hidden_layers"]):
    at = f"encoder.layer.{number}"
    query, value = (heads(x, f"{at}.attention.self.{n}", [0, 2, 1, 3]) for n in ("query", "value"))
    scores = op("MatMul", query, heads(x, f"{at}.attention.self.key", [0, 2, 3, 1]))
    mixed = op("MatMul", op("Softmax", op("Add", op("Div", scores, root), mask)), value)
    mixed = op("Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])
    x = norm(x, dense(mixed, f"{at}.attention.output.dense"), f"{at}.attention.output")
    wide = op("Gelu", dense(x, f"{at}.intermediate.dense"))
    x = norm(x, dense(wide, f"{at}.output.dense"), f"{at}.output")

inputs = [
    helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "length"])
    for name in ("input_ids", "attention_mask")
]
output = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
graph = helper.make_graph(nodes, "bert", inputs, [output], constants)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
save(model, folder / "onnx" / "model.onnx")
