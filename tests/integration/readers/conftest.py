from fake_model import dictionary_search, model, translator  # noqa: F401
