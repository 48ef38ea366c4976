"""Text that is hard to type exactly."""

CJK = "".join(chr(0x4E00 + 13 * n) for n in range(600))
TEXT = "\n".join(
    [
        '<a href="u">x</a> -0.07"',
        "".join(map(chr, range(0x20, 0x7F))),
        "São João, Köln, ÉCOLE école ß ẞ İı ÿŸ µ Ωω Жж € ½ \u00a0 e\u0301 שלום مرحبا",
        "\tかな カナ 한글 𠮷\t😀 👍🏽 👩‍💻 ❤️ 🇧🇷",
        CJK,
        "aaaa  好好好好",
        "",
    ]
)
