"""Query the CUDA driver API and print the result as JSON.

`xsearch.util.devices` runs this file as a script, so that a driver that crashes or hangs cannot affect the calling
process. It therefore imports only the standard library.
"""

import ctypes
import json
import sys
from typing import Any

LIBRARY_NAME = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
MAX_NAME_LENGTH = 256
# Values of CUdevice_attribute.
COMPUTE_CAPABILITY_MAJOR = 75
COMPUTE_CAPABILITY_MINOR = 76
# Values of CUresult.
STUB_LIBRARY = 34
NO_DEVICE = 100
ERROR_CAUSES = {
    2: "out of memory",
    46: "the device is busy or unavailable",
    214: "uncorrectable ECC error",
    802: "the system is not ready",
    803: "the driver library and the kernel module have different versions",
    804: "this GPU does not support forward compatibility",
}


class DriverError(Exception):
    def __init__(self, function_name: str, status: int) -> None:
        cause = f" ({ERROR_CAUSES[status]})" if status in ERROR_CAUSES else ""
        super().__init__(f"{function_name} returned CUDA error {status}{cause}")
        self.status = status


def call_driver(driver: ctypes.CDLL, function_name: str, *arguments: Any) -> None:
    if status := getattr(driver, function_name)(*arguments):
        raise DriverError(function_name, status)


def read_integer(driver: ctypes.CDLL, function_name: str, *arguments: Any) -> int:
    """Call a driver function whose first parameter is an integer output."""
    value = ctypes.c_int()
    call_driver(driver, function_name, ctypes.byref(value), *arguments)
    return value.value


def query_device(driver: ctypes.CDLL, ordinal: int) -> dict[str, Any]:
    """Return a device's properties. Reading its free memory creates a context, which fails on a faulty GPU."""
    device = read_integer(driver, "cuDeviceGet", ordinal)
    name = ctypes.create_string_buffer(MAX_NAME_LENGTH)
    call_driver(driver, "cuDeviceGetName", name, MAX_NAME_LENGTH, device)
    major = read_integer(driver, "cuDeviceGetAttribute", COMPUTE_CAPABILITY_MAJOR, device)
    minor = read_integer(driver, "cuDeviceGetAttribute", COMPUTE_CAPABILITY_MINOR, device)

    context, free_bytes, total_bytes = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    call_driver(driver, "cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call_driver(driver, "cuCtxSetCurrent", context)
    call_driver(driver, "cuMemGetInfo_v2", ctypes.byref(free_bytes), ctypes.byref(total_bytes))
    return {
        "name": name.value.decode(errors="replace"),
        "compute_capability": [major, minor],
        "free_bytes": free_bytes.value,
    }


def query_driver() -> dict[str, Any]:
    """Return the driver's CUDA `version` and its `devices`, or an `error`. A device may have an `error` of its own."""
    try:
        driver = ctypes.CDLL(LIBRARY_NAME)
    except OSError:
        return {"devices": []}
    try:
        call_driver(driver, "cuInit", 0)
        version = read_integer(driver, "cuDriverGetVersion")
        device_count = read_integer(driver, "cuDeviceGetCount")
    except DriverError as error:
        return {"devices": []} if error.status in (NO_DEVICE, STUB_LIBRARY) else {"error": str(error)}

    devices = []
    for ordinal in range(device_count):
        try:
            devices.append(query_device(driver, ordinal))
        except DriverError as error:
            devices.append({"error": str(error)})
    return {"version": version, "devices": devices}


if __name__ == "__main__":
    print(json.dumps(query_driver()))
