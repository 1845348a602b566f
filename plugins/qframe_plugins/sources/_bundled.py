"""What the bundled file sources share: paths into the simulated market."""

from qframe.tables import FileSource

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
