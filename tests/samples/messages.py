"""Lines as they come from logs and reviews."""

MESSAGES = [
    '192.0.2.7 - - [10/Oct/2025:13:55:36 +0000] "GET /users/42 HTTP/1.1" 200 512',
    *("van 7 seats diesel", "see  https://a.example/x now", "güzel 👍", "e\u0301 ", "", None),
    *("id 00000000000.", "call 000-000-000 or a@b.example", "Crème Brûlée Jr.", "λόγος שָׁלוֹם 日本"),
]
