"""From a Parquet file to a model on single-threaded Dask workers, beside one machine and Spark."""

import contextlib
import os
from functools import partial

import dask.dataframe
import distributed
import numpy as np
from tuned import remembered
from workloads import columns_of, parquet_of, race, rmse

import rankfold as rf
import rankfold.dask

RANK = 64
EPOCHS = 10


@contextlib.contextmanager
def workers(count):
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=count, threads_per_worker=1, **where) as cluster,
        distributed.Client(cluster),
    ):
        yield


def on_dask(kind, path, **options):
    frame = dask.dataframe.read_parquet(path, split_row_groups=4)
    return rankfold.dask.fit(kind(progress=False, **options), frame)


def alone(kind, path, threads):
    return kind(progress=False, threads=threads).fit(rf.read_ratings(path, threads=threads))


def against_one_machine(settings):
    with workers(settings.threads):
        for shape, kinds in (
            ("10M", [rf.SGD, rf.ALS, rf.ImplicitALS]),
            ("Netflix", [rf.SGD, rf.ALS]),
        ):
            train, test = parquet_of(shape)
            for kind in kinds:
                (one, local), (many, spread) = race(
                    settings.repeats,
                    partial(alone, kind, train, settings.threads),
                    partial(on_dask, kind, train),
                )
                yield {
                    "Data": shape,
                    "Model": kind.__name__,
                    "One machine": f"{one:.2f} s, {quality(local[0], test)}",
                    "Dask": f"{many:.2f} s, {quality(spread[0], test)}",
                    "Ratio": f"{many / one:.2f}x",
                }


def quality(model, test):
    """The test RMSE; for events, the loss."""
    if isinstance(model, rf.ImplicitALS):
        return f"{model.history_['loss'][-1]:.6g}"
    columns = columns_of(test)
    return f"{rmse(model.predict(columns), columns['rating']):.5f}"


class Spark:
    def __init__(self, threads):
        from pyspark.sql import SparkSession

        os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "OPENBLAS_NUM_THREADS": "1"}
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": "10g",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
            "spark.sql.shuffle.partitions": str(threads),
        }
        self.session = (
            SparkSession.builder.master(f"local[{threads}]").config(map=settings).getOrCreate()
        )
        netlib = self.session._jvm.dev.ludovic.netlib
        for library in (netlib.blas.BLAS, netlib.lapack.LAPACK):
            if "JNI" not in library.getInstance().toString():
                raise RuntimeError("Spark has no native BLAS: install Debian's libopenblas0")

    def fit(self, path, penalty, blocks):
        from pyspark.ml.recommendation import ALS

        als = ALS(rank=RANK, maxIter=EPOCHS, regParam=penalty, seed=0).setNumBlocks(blocks)
        return als.fit(self.session.read.parquet(str(path)))

    def search(self, train, test, threads):
        """Blocks change only its time, and the penalty only its error, so two fits try both."""
        blocks, penalties = (threads, 10), (0.05, 0.065)  # Its default is ten blocks.
        trials = zip(penalties, blocks, strict=True)
        tried = race(1, *(partial(self.fit, train, *trial) for trial in trials))
        return {
            "penalty": penalties[np.argmin([self.score(made[0], test) for _, made in tried])],
            "blocks": blocks[np.argmin([seconds for seconds, _ in tried])],
        }

    def score(self, model, path):
        """Clipped, and with the mean for unknown ids, as ours is."""
        found = model.transform(self.session.read.parquet(str(path))).toPandas()
        ratings = found["rating"]
        scores = found["prediction"].fillna(ratings.mean()).clip(ratings.min(), ratings.max())
        return rmse(scores, ratings)


def against_spark(settings):
    train, test = parquet_of("10M")
    spark = Spark(settings.threads)
    with workers(settings.threads):
        ours = partial(on_dask, rf.ALS, train, rank=RANK, epochs=EPOCHS)
        ours()  # The workers import their modules.
        search = partial(spark.search, train, test, settings.threads)
        penalty, blocks = remembered("Spark, 10M", search).values()
        (seconds, models), (theirs, peer_models) = race(
            settings.repeats, ours, partial(spark.fit, train, penalty, blocks)
        )
    yield {
        "rankfold": f"{seconds:.2f} s, {quality(models[0], test)}",
        "Spark": f"{theirs:.0f} s, {spark.score(peer_models[0], test):.5f}",
        "Ratio": f"{theirs / seconds:.0f}x",
        "Spark's penalty, blocks": f"{penalty}, {blocks}",
    }
    spark.session.stop()
