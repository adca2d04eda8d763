"""The translation that translates nothing, which packages use until a language is chosen."""

FROM_BYTECODE = ("gettext:NullTranslations",)
