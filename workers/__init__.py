"""Workers: disposable processes that act for the supervisor. Plain blocking Python, with few imports."""
