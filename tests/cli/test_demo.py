import re


def test_the_demo_learns_and_compares(cli, tmp_path):
    output = cli("demo", "--out", tmp_path, "--device", "cpu", "--threads", 1)
    assert "synthetic" in output
    assert float(re.search(r"Test: BLEU ([\d.]+)", output)[1]) > 90
    perplexity = dict(re.findall(r"^(\S+) .* (?:sentences|stream) +([\d.]+)", output, re.MULTILINE))
    assert list(perplexity) == [*(f"ngram-{n}" for n in range(1, 6)), "window", "rnn"]
    assert float(perplexity["rnn"]) < float(perplexity["ngram-3"]) < float(perplexity["ngram-1"])
    assert re.search("sieht: (findet|malt|trägt|wäscht|versteckt)", output)
    assert "Nearest neighbours in rnn" in (tmp_path / "report.html").read_text("utf-8")
    assert cli("demo", "--out", tmp_path) == output
