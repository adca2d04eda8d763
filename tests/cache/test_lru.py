from polars_gpu_udf.cache.memory import Lru


def test_it_keeps_what_was_used_last_within_its_weight():
    lru = Lru(6, len)

    def held():
        return [lru.peek(key) for key in "abc"]

    lru.update("a", lambda _: "xx")
    lru.update("b", lambda _: "xxx")
    assert lru.get("a") == "xx" and lru.peek("b") == "xxx"
    lru.update("c", lambda _: "xx")
    assert held() == ["xx", None, "xx"]
    lru.update("a", lambda old: old * 2)
    assert held() == ["xxxx", None, "xx"]
    lru.update("b", lambda _: "x" * 9)
    assert held() == [None, "x" * 9, None]
    lru.clear()
    lru.update("a", lambda _: "xxx")
    lru.update("b", lambda _: "xxx")
    assert held() == ["xxx", "xxx", None]
