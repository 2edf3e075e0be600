"""The launcher for `dust.cu`. `interface` gives the contract."""

from pathlib import Path

from workers.engine.algorithms.dp.scoring import PLAIN_CODES
from workers.engine.algorithms.dust import interface
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.device.launch import CudaModule, constants

_DUST = CudaModule(Path(__file__).with_name("dust.cu"), **constants(interface), PLAIN_CODES=PLAIN_CODES)


def mask(device: Device, codes: DeviceArray, size: int, masked: DeviceArray) -> None:
    _DUST.launch("mask", size, codes=codes, size=size, masked=masked)
