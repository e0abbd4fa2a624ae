"""oslo.messaging's in-memory transport stands in for RabbitMQ, which is why a service's parts share a process."""

import threading
from typing import Any


def stop_polling() -> None:
    """Each of its many listeners looks for messages 20 times a second. Let them sleep until there is one."""
    from oslo_messaging._drivers import base, impl_fake

    arrival = threading.Condition()
    deliver = impl_fake.FakeExchange.deliver_message

    def deliver_and_wake(*arguments: Any, **options: Any) -> None:
        with arrival:
            deliver(*arguments, **options)
            arrival.notify_all()

    def take(listener: Any) -> Any:
        for target in listener._targets:
            parts = listener._exchange_manager.get_exchange(target.exchange).poll(target, listener._pool)
            if parts[1] is not None:
                return impl_fake.FakeIncomingMessage(*parts)
        return None

    def poll(listener: Any, timeout: float | None = None) -> Any:
        with arrival:
            return arrival.wait_for(lambda: take(listener), timeout)

    impl_fake.FakeExchange.deliver_message = deliver_and_wake
    impl_fake.FakeListener.poll = base.batch_poll_helper(poll)
