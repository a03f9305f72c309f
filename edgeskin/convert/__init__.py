"""From a run folder to one verified `.tflite`: graph preparation, quantization and export."""
