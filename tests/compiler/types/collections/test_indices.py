"""What counts as an index."""

from tests.comparisons.odd_arguments import check_each


def test_numpys_booleans_are_no_indices(engine):
    check_each(
        "xs[np.bool_(n)]",
        "s[np.bool_(n):]",
        "range(np.bool_(n))",
        "chr(np.bool_(n))",
        "bin(np.bool_(n))",
        's.find("a", np.bool_(n))',
        "ys.pop(np.bool_(n))",
        "round(x, np.bool_(n))",
    )


def test_an_index_must_fit_a_word(engine):
    check_each(
        "ys.insert(2**70, n)",
        "ys.pop(2**70)",
    )
