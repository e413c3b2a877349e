"""Call a model over gRPC in the manner of TF Serving's `Predict`, with NumPy arrays and no TensorFlow.

    python examples/predict_client.py

It needs grpcio-tools. It generates its modules into a temporary folder, where a project would do so once and keep
them, and talks to a small server of its own on loopback.
"""

import importlib
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np

from fastproto import tensors

# The part of the service that this client uses. The import is bundled with fastproto, so it need not be on disk.
PROTO = """
syntax = "proto3";
package tensorflow.serving;

import "tensorflow/core/framework/tensor.proto";

message ModelSpec { string name = 1; }
message PredictRequest { ModelSpec model_spec = 1; map<string, TensorProto> inputs = 2; }
message PredictResponse { map<string, TensorProto> outputs = 1; }

service PredictionService { rpc Predict(PredictRequest) returns (PredictResponse); }
"""

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "predict.proto").write_text(PROTO)
    command = ["generate", "--grpc", f"{folder}/predict.proto", "-o", f"{folder}/protos"]
    subprocess.run([sys.executable, "-m", "fastproto", *command], check=True, stdout=subprocess.DEVNULL)
    sys.path.insert(0, folder)
    serving = importlib.import_module("protos.tensorflow.serving")
    services = importlib.import_module("protos.tensorflow.serving.services_grpc")


def predict(stub, model: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
    request = serving.PredictRequest(
        model_spec={"name": model}, inputs={name: tensors.from_numpy(array) for name, array in inputs.items()}
    )
    response = stub.Predict(request, timeout=10)
    return {name: tensors.to_numpy(tensor) for name, tensor in response.outputs.items()}


class HalfPlusTwo(services.PredictionServiceServicer):
    def Predict(self, request, context):
        y = tensors.to_numpy(request.inputs["x"]) / 2 + 2
        return serving.PredictResponse(outputs={"y": tensors.from_numpy(y)})


server = grpc.server(ThreadPoolExecutor(1))
services.add_PredictionServiceServicer_to_server(HalfPlusTwo(), server)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
    outputs = predict(services.PredictionServiceStub(channel), "half_plus_two", x=np.float32([[1, 2], [5, 8]]))
server.stop(None).wait()
print(outputs["y"].dtype, outputs["y"].tolist())
