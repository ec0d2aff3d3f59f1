"""What the fuzz targets' seeds share."""


def fields(*parts: str | bytes) -> bytes:
    """One input, which fuzz_field() takes apart again."""
    return b"\n====\n".join(part.encode() if isinstance(part, str) else part for part in parts)
