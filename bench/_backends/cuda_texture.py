"""Texture objects, which pycuda lacks."""

import weakref

from cuda.bindings import driver

from bench._errors import CannotRunError


class Texture:
    """Linear device memory as 32-bit words. As an integer, it is a kernel's argument."""

    def __init__(self, address: int, nbytes: int) -> None:
        error, self._handle = driver.cuTexObjectCreate(*descriptions(address, nbytes), None)
        if error != driver.CUresult.CUDA_SUCCESS:
            raise CannotRunError("unsupported", f"making a texture gave {error.name}")
        weakref.finalize(self, driver.cuTexObjectDestroy, self._handle)

    def __int__(self) -> int:
        return int(self._handle)


def descriptions(address: int, nbytes: int) -> tuple[object, object]:
    resource, texture = driver.CUDA_RESOURCE_DESC(), driver.CUDA_TEXTURE_DESC()
    resource.resType = driver.CUresourcetype.CU_RESOURCE_TYPE_LINEAR
    resource.res.linear.devPtr = address
    resource.res.linear.format = driver.CUarray_format.CU_AD_FORMAT_UNSIGNED_INT32
    resource.res.linear.numChannels = 1
    resource.res.linear.sizeInBytes = nbytes
    texture.flags = driver.CU_TRSF_READ_AS_INTEGER
    return resource, texture
