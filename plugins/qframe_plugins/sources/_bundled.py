"""What the bundled file sources share: usual headers, and paths into the simulated market."""

from qframe.tables import FileSource

DATE_HEADERS = ("date", "trade date", "timestamp", "datetime", "dates", "day", "time")
ASSET_HEADERS = ("asset", "ticker", "symbol", "permno", "ts_code", "code", "id", "stock", "name")

_SAMPLE = "sample:"


class BundledSource(FileSource):
    """A file source for which `sample:NAME` is a file of the simulated market."""

    @property
    def simulated(self) -> bool:
        return isinstance(self.path, str) and self.path.startswith(_SAMPLE)

    def locate(self, path: str) -> str:
        if not path.startswith(_SAMPLE):
            return path
        from qframe_plugins.simulated import sample_path

        return str(sample_path(path.removeprefix(_SAMPLE)))
