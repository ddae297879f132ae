import pytest

from tests.support.queues import Queue, sqs_server


@pytest.fixture(scope="session")
def sqs_url():
    with sqs_server() as url:
        yield url


@pytest.fixture
def queue(sqs_url, s3):
    """An empty SQS queue for events about the test's bucket."""
    return Queue(sqs_url, s3.bucket)
