"""From a path, bytes, a PIL image or an array to decoded pixels, by each format's fastest route."""
