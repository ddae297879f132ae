"""Ways to cut a picture into regions."""
