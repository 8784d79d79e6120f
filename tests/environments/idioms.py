"""Code that works on Colab, and not with the newest libraries or without Colab's others.

Most were found by comparing the names and parameters that the two sets of versions offer. `make idioms` runs this
file: it puts each into a solved homework of its own, and grades that with Colab's versions and with psetkit's own.
"""

import json
import sys
import tempfile
from pathlib import Path

from building import PROJECT, Scratch, named, read

from psetkit.workflows.shipped_course import new_course

GIVEN = """\
import io, numpy as np, pandas as pd, matplotlib.pyplot as plt, scipy, seaborn as sns
s = pd.Series([1.0, None, 3.0], index=list("abc"))
df = pd.DataFrame({"n": [1, 2], "m": [3, 4]})
days = pd.Series(1, pd.date_range("2020-12-30", periods=4))
"""

OF_VERSIONS = {
    "trapz": "assert np.trapz([1, 1]) == 1",
    "in1d": "assert np.in1d([1], [1, 2]).all()",
    "float_of_array": "assert float(np.array([2.0])) == 2",
    "math_of_array": "import math\nassert math.exp(np.zeros(1)) == 1",
    "array_into_element": "v = np.zeros(2)\nv[0] = np.ones(1)",
    "percentile_interpolation": "assert np.percentile([1, 2], 50, interpolation='lower') == 1",
    "quantile_interpolation": "assert np.nanquantile([1, 2], 0.5, interpolation='higher') == 2",
    "reshape_newshape": "assert np.reshape([1, 2], newshape=(2, 1)).ndim == 2",
    "corrcoef_ddof": "np.corrcoef([1, 2, 4], [1, 3, 4], ddof=1)",
    "tostring": "assert np.zeros(1).tostring()",
    "sum_of_generator": "assert np.sum(k for k in range(3)) == 3",
    "series_by_position": "assert s[0] == 1",
    "series_last": "assert s[-1] == 3",
    "chained_assignment": "df['n'][0] += 1\nassert df.n[0] == 2",
    "column_inplace": "t = s.to_frame('x')\nt['x'].fillna(0, inplace=True)\nassert t.x.notna().all()",
    "write_to_values": "df['n'].values[0] = 9\nassert df.n[0] == 9",
    "float_into_integers": "df.loc[0, 'n'] = 0.5",
    "float_of_series": "assert float(df.n[df.m == 4]) == 2",
    "text_is_object": "assert pd.Series(['a']).dtype == object",
    "nanoseconds": "assert pd.to_datetime(['1970-01-02']).astype('int64')[0] == 86400 * 10**9",
    "resample_year": "assert len(days.resample('Y').sum()) == 2",
    "resample_annual": "assert len(days.resample('A').sum()) == 2",
    "resample_month": "assert len(days.resample('M').sum()) == 2",
    "resample_kind": "days.resample('D', kind='period').sum()",
    "hourly_range": "pd.date_range('2020', periods=2, freq='H')",
    "first_days": "assert len(days.first('2D')) == 2",
    "fillna_method": "assert s.fillna(method='ffill')['b'] == 1",
    "pad": "assert s.pad()['b'] == 1",
    "applymap": "assert df.applymap(str).n[0] == '1'",
    "value_counts": "assert pd.value_counts(df.n).sum() == 2",
    "series_ravel": "assert df.n.ravel().sum() == 3",
    "groupby_axis": "df.groupby('n', axis=0).sum()",
    "groupby_apply_key": "assert df.groupby('n').apply(lambda group: group.n.sum()).sum() == 3",
    "empty_bins": "assert len(df.groupby(pd.cut(df.n, [0, 2, 4])).size()) == 2",
    "rolling_axis": "df.rolling(2, axis=0).mean()",
    "split_a_table": "assert np.array_split(df, 2)[0].n.sum() == 1",
    "delim_whitespace": "assert pd.read_csv(io.StringIO('a b\\n1 2'), delim_whitespace=True).b[0] == 2",
    "infer_datetime_format": "pd.to_datetime(['2020-01-01'], infer_datetime_format=True)",
    "errors_ignore": "pd.to_numeric(pd.Series(['a']), errors='ignore')",
    "json_from_text": "assert len(pd.read_json(df.to_json())) == 2",
    "get_cmap": "plt.cm.get_cmap('viridis', 3)",
    "plot_date": "plt.plot_date(days.index, days)\nplt.close()",
    "scipy_kron": "assert scipy.linalg.kron(np.eye(2), np.eye(2)).trace() == 4",
    "sph_harm": "from scipy.special import sph_harm",
    "ttest_permutations": "scipy.stats.ttest_ind([1, 2, 3], [2, 3, 5], permutations=9)",
    "core_display": "from IPython.core.display import display",
    "matplotlib_formats": "from IPython.display import set_matplotlib_formats",
    "to_markdown": "assert '|' in df.to_markdown()",
    "excel": "df.to_excel('/tmp/t.xlsx')\nassert len(pd.read_excel('/tmp/t.xlsx')) == 2",
    "parquet": "df.to_parquet('/tmp/t.parquet')\nassert pd.read_parquet('/tmp/t.parquet').equals(df)",
    "arrow_strings": "pd.Series(['a'], dtype='string[pyarrow]')",
    "lowess": "sns.regplot(x=np.arange(9), y=np.arange(9) ** 2, lowess=True)\nplt.close()",
    "statsmodels": "import statsmodels.api as sm\nsm.OLS([1, 2, 4], [1, 2, 3]).fit()",
    "pytz": "import pytz\npytz.timezone('US/Pacific')",
}

OF_THE_STAND_IN = {
    "colab_ai": "from google.colab import ai\n''.join(ai.generate_text('Hello', stream=True))",
    "colab_errors": "from google.colab.errors import Error\nassert issubclass(Error, Exception)",
    "colab_sheets": "from google.colab import sheets\nassert sheets.InteractiveSheet(df=df).as_df().equals(df)",
    "colab_syntax": "from google.colab import autoviz, snippets, syntax\nassert syntax.sql('select') == 'select'",
    "colab_output": "from google.colab import output\nwith output.use_tags('a'):\n    output.clear()",
    "colab_tabs": "import google.colab.widgets as w\nassert [*w.TabBar('ab'), *w.Grid(1, 1)] == [0, 1, (0, 0)]",
    "colab_table": "get_ipython().run_line_magic('load_ext', 'google.colab.data_table')",
    "colab_image": "from google.colab.patches import cv2_imshow\ncv2_imshow(np.zeros((2, 2, 3)))",
    "colab_secret": "import os\nfrom google.colab import userdata\nos.environ['TOKEN'] = userdata.get('TOKEN')",
    "colab_private": "from google.colab import _message, html\nimport google.colab\ngoogle.colab.__version__",
    "colab_star": "from google.colab.files import *\ndownload('a.csv')",
    "aimport": "get_ipython().run_line_magic('aimport', 'fractions, -os')\nget_ipython().ev('fractions.Fraction')",
    "colab_found": "import sys\nassert 'google.colab' in sys.modules and 'google.colab' in str(get_ipython())",
    "idle_magics": (
        "for line in ('load_ext autoreload', 'reload_ext autoreload', 'autoreload 2', 'autosave 60', 'store df'):\n"
        "    get_ipython().run_line_magic(*line.split())"
    ),
    "pip_call": "import subprocess, sys\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install', 'absent'])",
    "colab_upload": "from google.colab import files\nassert all(map(open, files.upload(target_dir='up')))",
}

OF_SMALL_LIBRARIES = {
    "joblib": "from joblib import Parallel, delayed\nassert Parallel()([delayed(abs)(-1)]) == [1]",
    "prettytable": "from prettytable import PrettyTable",
    "pip": "import subprocess, sys\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install', 'ipywidgets'])",
    "widgets": "from ipywidgets import interact\ninteract(lambda x: x, x=1)",
    "progress_bar": "from tqdm.notebook import tqdm\nlist(tqdm(range(2)))",
}

OF_LARGER_LIBRARIES = {
    "sklearn": "from sklearn.linear_model import LinearRegression\nLinearRegression().fit(df[['n']], df.m)",
    "plotly": "import plotly.express as px\npx.line(df).show()",
    "networkx": "import networkx as nx\nassert nx.is_connected(nx.path_graph(3))",
    "xarray": "assert df.to_xarray().n.sum() == 3",
    "arviz": "import arviz as az\naz.hdi(np.arange(99.0))",
    "pymc": "import pymc as pm\nwith pm.Model():\n    pm.Normal('a')\n    pm.sample(50, tune=50, chains=2)",
    "numba": "from numba import njit\nassert njit(lambda k: k + 1)(1) == 2",
    "polars": "import polars as pl\nassert pl.DataFrame({'a': [1, 2]})['a'].sum() == 3",
    "xgboost": "import xgboost\nxgboost.XGBRegressor(n_estimators=2).fit(df[['n']], df.m)",
    "read_html": "assert len(pd.read_html(df.to_html())) == 1",
    "altair": "import altair as alt\ndisplay(alt.Chart(df).mark_point().encode(x='n'))",
    "bokeh": "from bokeh.plotting import figure\nfigure().line([1], [1])",
    "plotnine": "from plotnine import aes, ggplot",
    "cv2": "import cv2",
}
"""Too much to download for every run of the tests."""


def solved_hw3(idioms):
    """A right submission whose first answer comes after these idioms, so that any failure costs its points."""
    document = read(PROJECT / "release/hw3/hw3.ipynb")
    answers = json.loads((PROJECT / "tests/homework/independent/hw3.json").read_text("utf-8"))
    # Each in its own namespace, which leaves the homework's names alone.
    before = [f"exec({GIVEN + idiom!r}, {{}})" for idiom in idioms]
    for name, lines in answers.items():
        named(document, name)["source"], before = "\n".join([*before, *lines]), []
    return document


def main():
    idioms = OF_VERSIONS | OF_THE_STAND_IN | OF_SMALL_LIBRARIES | OF_LARGER_LIBRARIES
    with tempfile.TemporaryDirectory() as folder:
        new_course(folder, only=["hw3"])
        course = Scratch(folder, assignment="hw3")
        for name, idiom in idioms.items():
            course.submit(name, solved_hw3([idiom]))
        pinned = course.grade()
        with Path(folder, "course_config.py").open("a") as settings:
            settings.write(f"\nCOURSE['python'] = {sys.executable!r}\n")
        own = course.grade()
    print(f"{'Points of 70':28} Colab's   psetkit's own")
    for name in idioms:
        print(f"{name:28} {pinned[name].points:7g} {own[name].points:7g}")
    kept = [sum(round(grades[name].points, 6) == 70 for name in idioms) for grades in (pinned, own)]
    print(f"Of {len(idioms)}, at no cost: {kept[0]} with Colab's versions, {kept[1]} with psetkit's own.")
    return kept[0] != len(idioms)


if __name__ == "__main__":
    sys.exit(main())
