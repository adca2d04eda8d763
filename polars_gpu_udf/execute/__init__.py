"""Running a planned call: in the native runner, on a GPU or the host, or in the interpreter."""
