"""What psetkit knows of Colab's libraries: which it installs when, and the modules that they provide."""

from psetkit.sandbox.environments.pins import ESSENTIAL, canonical

EVERYDAY = (
    *ESSENTIAL,
    *("matplotlib", "matplotlib-inline", "pandas", "scipy", "seaborn", "sympy", "tqdm"),
    # Those above use these with no import in the notebook. They look for pyarrow and statsmodels only as they
    # load, which is in the warm parent, before anything could be added.
    *("ipywidgets", "jinja2", "openpyxl", "pyarrow", "statsmodels", "tabulate"),
)
"""In every environment. Any other library is added for the jobs that import it."""

TOOLS = ("pip",)
"""In every environment too, for notebooks that call them. Any version will do."""

FOR_EDITORS = frozenset({"debugpy", "jedi", "jupyterlab-widgets", "widgetsnbextension"})
"""Dependencies that serve only a browser or an editor. They would double the size of an environment."""

FOR_OTHER_SYSTEMS = frozenset({"appnope", "colorama", "pywin32"})
"""What IPython needs on macOS and Windows, and so Colab's list lacks."""

VERY_LARGE = frozenset(
    {"jax", "jaxlib", "mkl", "nvidia-nccl-cu13", "nvidia-nccl-cu12", "pyspark", "tensorflow", "torch"}
)
"""Installed only where the course asks."""

COMPANIONS = {
    "beautifulsoup4": ("html5lib", "lxml"),
    "jax": ("jaxlib",),
    "lightgbm": ("scikit-learn",),
    "plotly": ("nbformat",),
    "xarray": ("h5netcdf",),
    "xgboost": ("scikit-learn",),
}
"""What goes with a library on Colab, whether or not it says so."""

_PROVIDERS = {
    "Cryptodome": "pycryptodomex",
    "OpenGL": "pyopengl",
    "OpenSSL": "pyopenssl",
    "PIL": "pillow",
    "absl": "absl-py",
    "attr": "attrs",
    "box": "python-box",
    "bs4": "beautifulsoup4",
    "cairo": "pycairo",
    "community": "python-louvain",
    "cpuinfo": "py-cpuinfo",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "dopamine": "dopamine-rl",
    "dotenv": "python-dotenv",
    "ee": "earthengine-api",
    "erfa": "pyerfa",
    "fasthtml": "python-fasthtml",
    "gin": "gin-config",
    "google": None,  # Many libraries share it. A run shows which is wanted, as google.genai.
    "google.protobuf": "protobuf",
    "googleapiclient": "google-api-python-client",
    "googlesearch": "google",
    "grpc": "grpcio",
    "ibis": "ibis-framework",
    "imblearn": "imbalanced-learn",
    "jwt": "pyjwt",
    "kanren": "minikanren",
    "markdown_it": "markdown-it-py",
    "mpl_toolkits": "matplotlib",
    "orbax": "orbax-checkpoint",
    "osgeo": "gdal",
    "pkg_resources": "setuptools",
    "progressbar": "progressbar2",
    "pylab": "matplotlib",
    "pytables": "tables",
    "pywt": "pywavelets",
    "shapefile": "pyshp",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slugify": "python-slugify",
    "snappy": "python-snappy",
    "socks": "pysocks",
    "sql": "ipython-sql",
    "tree": "dm-tree",
    "umap": "umap-learn",
    "unification": "logical-unification",
    "websocket": "websocket-client",
    "yaml": "pyyaml",
    "zmq": "pyzmq",
}


def provider_of(module: str) -> str | None:
    """The name under which a top-level module would be on the list."""
    return _PROVIDERS.get(module, canonical(module))
