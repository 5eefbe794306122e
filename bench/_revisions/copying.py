"""Copies files with as little disk as the file system allows."""

import ctypes
import errno
import os
import shutil
import sys
from pathlib import Path

_FICLONE = 0x40049409
_BLOCK = 1 << 20


def copy(source: Path, target: Path) -> None:
    if not clone(source, target):
        is_sparse = size_on_disk(source) < source.stat().st_size and hasattr(os, "SEEK_DATA")
        (_copy_sparse if is_sparse else shutil.copyfile)(source, target)
    about = source.stat()
    target.chmod(about.st_mode & 0o777)
    os.utime(target, ns=(about.st_atime_ns, about.st_mtime_ns))  # Bytecode stays valid.


def clone(source: Path, target: Path) -> bool:
    """Share the source's blocks until either is written, as APFS, Btrfs and XFS can."""
    if sys.platform == "darwin":
        return bool(ctypes.CDLL(None).clonefile(bytes(source), bytes(target), 0) == 0)
    if sys.platform != "linux":
        return False
    import fcntl

    with source.open("rb") as reading, target.open("wb") as writing:
        try:
            fcntl.ioctl(writing, _FICLONE, reading.fileno())
        except OSError:
            return False
    return True


def size_on_disk(file: Path) -> int:
    about = file.stat()
    return min(about.st_size, 512 * getattr(about, "st_blocks", about.st_size))


def _copy_sparse(source: Path, target: Path) -> None:
    with source.open("rb", buffering=0) as reading, target.open("wb") as writing:
        end = 0
        while True:
            try:
                start = reading.seek(end, os.SEEK_DATA)
            except OSError as error:
                if error.errno != errno.ENXIO:  # That says that only a hole is left.
                    raise
                break
            end = reading.seek(start, os.SEEK_HOLE)
            writing.seek(reading.seek(start))
            while start < end and (block := reading.read(min(_BLOCK, end - start))):
                start += writing.write(block)
        writing.truncate(source.stat().st_size)
