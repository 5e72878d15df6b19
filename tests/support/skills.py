def skill(description, body, **fields):
    lines = (f"{key}: {value}" for key, value in {"description": description, **fields}.items())
    return "\n".join(["---", *lines, "---", body])
