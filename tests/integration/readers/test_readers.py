"""Our output, as aapt2 and the MDX compiler read it. `make test-slow` installs the compiler."""

from dataclasses import replace

import pytest
import structures
from helpers import CASES, hostile, rewritten, scrambler, translate_bytes, with_search

MDX = """\
import Tabs from '@theme/Tabs';
export const Rot = ({children}) => (
  <span style={{color: 'red'}}>{children}</span>
);

# Ein Hund {/* #hund */}

Ein <Rot>Hund</Rot> sieht {props.name} und \\{eine Katze\\}
im [Park](/park), der **groß** ist.

<Tabs values={[
  {label: 'Hund', value: 'a'},
]}>
  <TabItem value="a" label="Ein Hund">
    Ein Mann liest `ein Buch`.

    - Eine Frau singt.
  </TabItem>
</Tabs>

:::tip[Ein Hund]
Ein Kind spielt mit $a < b$.
:::
"""


def scrambled(translator, text, name, language="en"):
    engine = translator.engine()
    profile = replace(engine.profile, direction=engine.direction._replace(target=language))
    translator = replace(translator, engines=(replace(engine, profile=profile),))
    models = (with_search(translator, scrambler(engine.subwords, seed)) for seed in range(8))
    return [translate_bytes(model, text.encode(), name).decode() for model in models]


def test_mdx_compiles_to_the_same_tree(translator, tmp_path):
    texts = [MDX, rewritten("x.mdx", MDX), *scrambled(translator, MDX, "x.mdx")]
    texts.append(rewritten("x.mdx", MDX, lambda text: hostile(text).replace("http:h", "{")))
    for number, text in enumerate(texts):
        (tmp_path / f"{number:02}.mdx").write_text(text, "utf-8")
    first, *others = structures.of_mdx(sorted(tmp_path.glob("*.mdx")))
    assert first and others == [first] * len(others)


@pytest.mark.parametrize("name", ["escapes", "newline", "percent"])
def test_android_compiles(translator, tmp_path, name):
    text = (CASES / f"strings/android-{name}.xml").read_text("utf-8")
    # aapt2 refuses these two of the sources themselves.
    text = "\n".join(x for x in text.split("\n") if 'name="u"' not in x and 'name="g"' not in x)
    outputs = [text, rewritten("x.xml", text, hostile), *scrambled(translator, text, "x.xml", "ar")]
    if name == "percent":
        outputs.append(rewritten("x.xml", text, lambda _: "50% off and 20% extra"))
    for output in outputs:
        (tmp_path / "x.xml").write_text(output, "utf-8")
        assert structures.of_android(tmp_path / "x.xml"), output
