"""A search for text in a run's files has to look inside the packed ones."""

import gzip


def unpacked(path):
    data = path.read_bytes()
    return gzip.decompress(data) if path.suffix == ".gz" else data
