"""Write a grid of TPU optimizer configs from arrays, and read a column back.

python examples/config_sweep.py [SWEEP.tfrecord]
"""

import io
import sys

import numpy as np

from fastproto import batch, records
from fastproto.schemas.tensorflow.tpu import OptimizationParameters

rate, rho, epsilon = np.meshgrid(np.logspace(-4, -1, 100), np.linspace(0.9, 0.99, 10), [1e-8, 1e-7, 1e-6])
grid = {"learning_rate.constant": rate.ravel(), "adadelta.rho": rho.ravel(), "adadelta.epsilon": epsilon.ravel()}
payloads = batch.from_columns(OptimizationParameters, grid)

print(records.write(sys.argv[1] if len(sys.argv) > 1 else io.BytesIO(), payloads), "configs")
print("first:", OptimizationParameters.decode(payloads[0]).to_text(one_line=True))
columns = batch.to_columns(OptimizationParameters, payloads, ["adadelta.rho"])
print(f"mean rho: {columns['adadelta.rho'].values.mean():.3f}")
