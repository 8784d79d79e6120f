"""Answers to a data-analysis homework, in the styles that students write them."""

import datetime as dt
import warnings
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pytest
from checks.test_values import declare, verdicts

from psetkit.checks.selfcheck.cell_history import ValueOrigin
from psetkit.checks.selfcheck.self_checks import describe


@cache
def sales():
    rng, size = np.random.default_rng(3), 60
    table = pd.DataFrame(
        {
            "order": np.arange(100_001, 100_001 + size),
            "city": rng.choice(["Oslo", "Lima", "Pune"], size, p=[0.5, 0.3, 0.2]),
            "item": rng.choice(["tea", "rice"], size),
            "when": pd.Timestamp("2024-01-03") + pd.to_timedelta(rng.permutation(110)[:size], unit="D"),
            "units": rng.integers(1, 6, size),
            "price": rng.gamma(4, 3, size),
        }
    )
    table.loc[[4, 17], "price"] = np.nan
    return table


def worked_out(source):
    names = {"df": sales().copy(), "pd": pd, "np": np, "dt": dt, "Counter": Counter}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return eval(source, names)


MEANS = "df.groupby('city')['price'].mean()"
BOTH = "df.groupby(['city', 'item'])['units'].sum()"
SUMMARY = "df.groupby('city').agg(n=('order', 'size'), mean_price=('price', 'mean'))"
DEAR = "df[df.price > 15]"
MONTHLY = "df.groupby(df.when.dt.to_period('M'))['units'].sum()"
PIVOT = "df.pivot_table(index='city', columns='item', values='units', aggfunc='sum')"
TOP = "df.sort_values('units', ascending=False)[['order', 'units']]"
BINS = "pd.cut(df.price, [0, 10, 20, 50])"
UTC = "df.when.dt.tz_localize('UTC')"

# The check, the reference, and answers: + is right, - is wrong, and ? is for a person.
QUESTIONS = [
    ("value", {}, MEANS, f"""
        + {MEANS}.sort_values()
        + {MEANS}.round(3)
        + {MEANS}.to_dict()
        + {MEANS}.reset_index()
        + {MEANS}.reset_index(name='average')[['average', 'city']]
        + {MEANS}.to_frame().T
        + df.groupby('city', as_index=False, sort=False)['price'].mean()
        + df.pivot_table(index='city', values='price')
        + df.astype({{'city': 'category'}}).groupby('city', observed=True).price.mean()
        + df.convert_dtypes().groupby('city').price.agg(['mean'])
        + {{city: df.price[df.city == city].mean() for city in df.city.unique()}}
        + {MEANS}.reset_index().set_axis(['name', 'mean'], axis=1)[['mean', 'name']]
        + list({MEANS}.items())
        - {MEANS}.values
        - {MEANS}.reset_index(drop=True)
        - {MEANS}.set_axis(['Oslo', 'Lima', 'Pune'])
        - {MEANS}.set_axis(['a', 'b', 'c'])
        - {MEANS}.iloc[:2]
        - {MEANS}.round(1)
        - df.groupby('city')['price'].median()
        - df.fillna(0).groupby('city')['price'].mean()
        - df.groupby('city')['price']
        - df.groupby('city')[['price', 'units']].mean()
        - df.price.mean()"""),
    ("value", {"shape": (3,)}, MEANS, f"""
        + {MEANS}.values
        + {MEANS}.reset_index(drop=True)
        + {MEANS}.reset_index()
        + {MEANS}[::-1]
        + {MEANS}.set_axis([4, 7, 9])
        - {MEANS}.values[::-1]
        - {MEANS}.rename(lambda city: city + 'zz')"""),
    ("value", {}, BOTH, f"""
        + {BOTH}.reset_index()
        + {BOTH}.to_dict()
        + {BOTH}.swaplevel().sort_index()
        + df.groupby(['item', 'city'], as_index=False).units.sum()
        + {PIVOT}.stack()
        - df.groupby(['city', 'item']).size()
        - {BOTH}.droplevel(1)
        - df.groupby('city').units.sum()"""),
    ("value", {"kind": "labelled"}, "df.units.value_counts()", """
        + Counter(df.units)
        + Counter(df.units).most_common()
        + df.groupby('units').size()
        + df.units.astype(float).value_counts().reset_index()
        + dict(zip(*np.unique(df.units, return_counts=True)))
        - df.units.value_counts(normalize=True)
        - (df.units - 1).value_counts()"""),
    ("value", {}, "(df.units > 1).astype(int).value_counts()", """
        + (df.units > 1).value_counts()
        - (df.units <= 1).astype(int).value_counts()"""),
    ("value", {"ordered": True}, "pd.Series({'a': 5, 'b': 3, 'c': 3, 'd': 1})", """
        + {'a': 5, 'c': 3, 'b': 3, 'd': 1}
        - {'d': 1, 'c': 3, 'b': 3, 'a': 5}"""),
    ("value", {}, "df.city.value_counts().idxmax()", """
        + 'Oslo'
        + df.city.mode()
        + np.str_('Oslo')
        + df.city.value_counts().index[:1]
        ? 'oslo '
        - 'Lima'
        - df.city.value_counts().max()
        - df.city.unique()
        - None"""),
    ("value", {"any_case": True}, "'New York'", "+ 'new  york'\n- 'York'"),
    ("value", {"any_case": False}, "'new york'", "- 'New York'"),
    ("value", {"kind": "text"}, "'02139'", "+ '02139'\n- 2139\n- '2139'"),
    ("value", {}, "set(df.city)", """
        + df.city.unique()
        + sorted(set(df.city))
        + df.city.drop_duplicates()
        + df.city.astype('category').cat.categories
        + df.groupby('city').groups.keys()
        - df.city
        - {'Oslo', 'Lima'}
        - {'Oslo', 'Lima', 'pune'}
        - ['Oslo', 'Lima', 'Lima']"""),
    ("value", {}, "{(1, 'a'), (2, 'b')}", "+ [[2, 'b'], [1.0, 'a']]\n- {(1, 'b'), (2, 'a')}"),
    ("value", {}, "{frozenset('ab'), frozenset('c')}", "+ [['c'], ['b', 'a']]\n- [['a'], ['b', 'c']]"),
    ("value", {"shape": (3,)}, "sorted(set(df.city))", """
        + np.unique(df.city)
        + df.groupby('city').size().index
        + np.unique(df.city)[:, None]
        - sorted(set(df.city), reverse=True)
        - set(df.city)"""),
    ("value", {"shape": (3,), "ordered": False}, "[1.5, 2.5, 2.5]", "+ (2.5, 1.5001, 2.5)\n- [1.5, 1.5, 2.5]"),
    ("value", {}, "df.when.max()", """
        + df.when.max().date()
        + df.when.values.max()
        + df.when.max().to_pydatetime()
        + df.when.max().strftime('%Y-%m-%d')
        + df.when.max().to_period('D')
        + df.when.nlargest(1)
        - df.when.min()
        - df.when.max() + pd.Timedelta('1s')
        - df.when.max().value
        - pd.NaT"""),
    ("value", {}, "pd.Timestamp('2024-03-01 09:30', tz='Europe/Oslo')", """
        + dt.datetime(2024, 3, 1, 8, 30, tzinfo=dt.UTC)
        + '2024-03-01T09:30+01:00'
        - pd.Timestamp('2024-03-01 09:30', tz='UTC')
        - pd.Timestamp('2024-03-01 09:30')
        - dt.date(2024, 3, 1)"""),
    ("value", {"typed": True}, f"{UTC}.dt.tz_convert('Asia/Tokyo')", f"""
        + {UTC}.map(lambda moment: moment.tz_convert('Asia/Tokyo'))
        - {UTC}
        - {UTC}.dt.tz_convert('Asia/Tokyo').astype(str)"""),
    ("value", {}, "pd.Period('2024-02')", """
        + '2024-02'
        + pd.Timestamp('2024-02-29')
        + np.datetime64('2024-02')
        - pd.Timestamp('2024-02-10')
        - pd.Period('2024-03')
        - 2"""),
    ("value", {}, "df.when.max() - df.when.min()", """
        + np.ptp(df.when.values)
        + df.when.max().date() - df.when.min().date()
        - df.when.max() - df.when.min() + pd.Timedelta('1min')
        - (df.when.max() - df.when.min()).days"""),
    ("value", {}, MONTHLY, """
        + df.set_index('when').units.resample('ME').sum()
        + df.resample('MS', on='when').units.sum().reset_index()
        + df.groupby(df.when.dt.strftime('%Y-%m')).units.sum()
        - df.set_index('when').units.resample('ME').sum().shift(1, freq='ME')
        - df.set_index('when').units.resample('W').sum()"""),
    ("value", {}, f"{BINS}.value_counts()", f"""
        + df.groupby({BINS}, observed=False).size()
        + {BINS}.dropna().astype(str).value_counts()
        - pd.cut(df.price, [0, 10, 20, 60]).value_counts()"""),
    ("value", {"shape": (60,), "missing": True}, "df.price * 2", """
        + df.price.astype('Float64') * 2
        + [None if pd.isna(each) else 2 * each for each in df.price]
        + df.sort_values('city').price * 2
        - df.price.fillna(0) * 2
        - df.price.dropna() * 2
        - df.price.shift() * 2"""),
    ("value", {"shape": (60,)}, "df.price > 15", """
        + (df.price > 15).astype('boolean')
        + np.where(df.price > 15, 1, 0)
        - ~(df.price <= 15)"""),
    ("value", {"shape": (None,)}, f"{DEAR}.order", f"""
        + {DEAR}.order.tolist()
        + df.dropna().reset_index(drop=True).query('price > 15').order
        - {DEAR}.order + 1"""),
    ("value", {}, "{'n': 50_000, 'mean': 2.5, 'top': ['a', 'b'], 'by': {'x': None, 'y': (1, 2)}}", """
        + {'by': {'y': np.array([1, 2]), 'x': np.nan}, 'n': 5e4, 'mean': 2.5001, 'top': ('a', 'b')}
        - {'n': 49_999, 'mean': 2.5, 'top': ['a', 'b'], 'by': {'x': None, 'y': (1, 2)}}
        - {'n': 50_000, 'mean': 2.5, 'top': ['b', 'a'], 'by': {'x': None, 'y': (1, 2)}}
        - {'n': 50_000, 'mean': 2.5, 'top': ['a', 'b'], 'by': {'x': 0, 'y': (1, 2)}}
        - {'n': 50_000, 'mean': 2.5, 'top': ['a', 'b'], 'by': {'x': None, 'z': (1, 2)}}"""),
    ("value", {}, "('Oslo', 12.345)", "+ ['Oslo', 12.35]\n+ {'city': 'Oslo', 'mean': 12.345}\n- (12.345, 'Oslo')"),
    ("value", {}, "{'n': 1, 'N': 2, 'mean': 3}", "+ {'N': 2, 'n': 1, 'Mean': 3}\n- {'N': 1, 'n': 2, 'mean': 3}"),
    ("value", {}, "3**50", "+ 3**50\n+ 3.0**50\n- 3**50 + 1"),
    ("value", {}, "1.5 + 2j", "+ np.complex64(1.5 + 2j)\n- 1.5 - 2j\n- 1.5"),
    ("value", {}, PIVOT, f"""
        + pd.crosstab(df.city, df.item, df.units, aggfunc='sum')
        + {BOTH}.unstack().iloc[::-1, ::-1]
        + {PIVOT}.reset_index()
        + {PIVOT}.to_dict()
        + df.pivot_table(index='city', columns='item', values=['units'], aggfunc='sum')
        - {PIVOT}.T
        - {PIVOT}.values
        - {PIVOT}.reset_index(drop=True)
        - {PIVOT}.set_axis(['tea', 'rice'], axis=1)
        - df.pivot_table(index='city', columns='item', values='units', aggfunc='sum', margins=True)
        - pd.crosstab(df.city, df.item)"""),
    ("value", {"shape": (2, 2)}, "df[['units', 'price']].corr()", """
        + df[['price', 'units']].corr()
        + np.corrcoef(df.dropna().units, df.dropna().price)
        - df[['units', 'price']].corr('spearman')"""),
    ("value", {}, "df.drop(columns='item').dropna()", """
        + df.dropna().drop(columns='item').reset_index()
        + df.dropna().drop(columns='item').set_index('order').sort_values('when')
        - df.dropna()
        - df.drop(columns='item')"""),
    ("table", {"columns": ["n", "mean_price"]}, SUMMARY, f"""
        + {SUMMARY}.reset_index().sort_values('n')
        + {SUMMARY}.rename(columns={{'mean_price': 'Mean price'}}).assign(note='x')
        + {SUMMARY}.rename_axis(None)[::-1]
        + {SUMMARY}.reset_index().to_dict('records')
        + {SUMMARY}.to_dict()
        + {SUMMARY}.to_dict('list')
        - {SUMMARY}.set_axis(['Oslo', 'Lima', 'Pune'])
        - {SUMMARY}.set_axis(['a', 'b', 'c'])
        - {SUMMARY}.assign(n=df.groupby('city').price.count())
        - {SUMMARY}.reset_index(drop=True)[::-1]"""),
    ("table", {"columns": ["city", "n", "mean_price"], "key": "city"}, f"{SUMMARY}.reset_index()", f"""
        + {SUMMARY}
        + {SUMMARY}.rename_axis(None)
        + {SUMMARY}.reset_index().convert_dtypes()[::-1]
        - {SUMMARY}.reset_index(drop=True)
        - {SUMMARY}.reset_index().assign(city=['Pune', 'Oslo', 'Lima'])
        - pd.concat([{SUMMARY}, {SUMMARY}])"""),
    ("table", {"columns": ["mean", "max"]}, "df.groupby('city').price.agg(['mean', 'max'])", """
        + df.groupby('city').agg({'price': ['max', 'mean']})
        + df.groupby('city').agg({'price': ['max', 'mean']}).reset_index()
        + df.groupby('city').price.describe()
        - df.groupby('city').units.describe()"""),
    ("table", {"columns": ["city", "when", "price"]}, DEAR, f"""
        + df.query('price > 15').sample(frac=1, random_state=0).reset_index(drop=True)
        + {DEAR}.set_index('when').sort_index()
        + {DEAR}.assign(when=lambda t: t.when.dt.date, city=lambda t: t.city.astype('category')).round(2)[::-1]
        + {DEAR}.assign(when=lambda t: t.when.astype(str)).sort_values('price')
        - {DEAR}.assign(price=lambda t: np.sort(t.price))
        - {DEAR}.assign(city=lambda t: np.sort(t.city))
        - {DEAR}.iloc[1:]
        - df"""),
    ("table", {}, "df", """
        + df.convert_dtypes().sort_values(['item', 'price'], ignore_index=True)
        + df.assign(extra=1)
        - df.fillna(0)
        - df.assign(order=df.order + 1)
        - df.drop(columns='when')"""),
    ("table", {"columns": ["order", "units"], "ordered": "units"}, TOP, f"""
        + df.sort_values(['units', 'price'], ascending=False, ignore_index=True)
        + df.sort_values('units')[::-1]
        - df.sort_values('units')
        - df
        - {TOP}.assign(order=df.order.values)"""),
    ("table", {"columns": ["city", "n"], "ordered": True}, f"{SUMMARY}.sort_values('n')", f"""
        + {SUMMARY}.reset_index().nsmallest(3, 'n')
        - {SUMMARY}"""),
    ("table", {"columns": ["order", "units"]}, TOP, f"+ {TOP}.reset_index(drop=True)\n? df"),
    ("table", {"columns": ["order", "units"], "ordered": False}, TOP, "+ df\n- df.assign(units=np.sort(df.units))"),
    ("table", {"columns": ["a", "b"]}, "pd.DataFrame({'a': [1.5, 2.5], 'b': [3, 4]}, ['exact', 'Bayesian'])", """
        + pd.DataFrame({'a': [1.5, 2.5], 'b': [3, 4]}, ['Exact', 'Bayes'])
        + pd.DataFrame({'method': ['Bayesian', 'exact'], 'a': [2.5, 1.5], 'b': [4, 3]})
        - pd.DataFrame({'a': [1.5, 2.5], 'b': [3, 4]}, ['Bayesian', 'exact'])
        - {'a': [2.5, 1.5], 'b': [4, 3]}"""),
    ("table", {"columns": ["mean_price"]}, f"{SUMMARY}.reset_index()", f"""
        + {SUMMARY}[::-1]
        - {SUMMARY}.reset_index().assign(city=['Pune', 'Oslo', 'Lima'])"""),
    ("table", {"columns": ["n"]}, f"{SUMMARY}.reset_index().sort_values('n')", f"? {SUMMARY}"),
    ("table", {"columns": ["units", "price"]}, "df.set_index('city')", """
        + df.sort_values('city')
        - df.assign(city=sorted(df.city))"""),
    ("table", {"columns": ["n", "N"]}, "{'n': [1, 2], 'N': [5, 6]}", """
        + {'N': [5, 6], 'n': [1, 2]}
        - {'N': [5, 6]}
        - {'n': [5, 6], 'N': [5, 6]}"""),
    ("table", {"columns": ["id", "year"], "key": "id"}, "{'id': [*'abc'], 'year': [2019., np.nan, 2021.]}", """
        + pd.DataFrame({'year': pd.array([2021, None, 2019], dtype='Int64')}, index=[*'cba'])
        - pd.DataFrame({'id': [*'abc'], 'year': [2020, None, 2021]})"""),
]  # fmt: skip


def mark_of(found):
    if all(verdict.passed for verdict in found):
        return "+"
    return "?" if all(verdict.passed or verdict.undecided for verdict in found) else "-"


@pytest.mark.parametrize(("verb", "options", "reference", "answers"), QUESTIONS, ids=[each[2] for each in QUESTIONS])
def test_each_answer_gets_its_verdict_and_a_right_one_passes_the_self_check(verb, options, reference, answers):
    check, right = declare(verb, **options), worked_out(reference)
    misjudged = []
    for line in [f"+ {reference}", *answers.strip().splitlines()]:
        mark, source = line.strip().split(" ", 1)
        answer = worked_out(source)
        found = verdicts(check, right, answer)
        if mark_of(found) != mark:
            misjudged.append((line.strip(), [verdict.reason for verdict in found]))
        assert not any(word in verdict.reason for verdict in found for word in ("Oslo", "Lima", "tea", "2024"))
        if mark == "+":
            assert describe(answer, check.form()["x"], ValueOrigin(None)), source
    assert not misjudged
