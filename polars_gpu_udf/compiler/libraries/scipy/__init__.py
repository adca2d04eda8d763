"""SciPy, whose parts are loaded one by one."""
