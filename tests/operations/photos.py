import io

from PIL import Image
from skimage import data

NAMES = ("astronaut", "chelsea", "coffee", "rocket")


def jpeg(name):
    """One of the photos that come with scikit-image."""
    encoded = io.BytesIO()
    Image.fromarray(getattr(data, name)()).save(encoded, "JPEG")
    return encoded.getvalue()
