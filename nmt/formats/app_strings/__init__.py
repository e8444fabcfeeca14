"""An app's strings by their keys, in JSON or Android's XML."""
