"""The first card's speed, as a worker measures it."""

from workers.engine.device import open_device
from workers.engine.device.speed.cuda import H100_PROBE_SECONDS, probe_seconds

if __name__ == "__main__":
    device = open_device("cuda:0")
    for _ in range(5):
        seconds = probe_seconds(device)
        print(f"{device.description}: {seconds:.6f} s, {H100_PROBE_SECONDS / seconds:.2f} of an H100's speed")
