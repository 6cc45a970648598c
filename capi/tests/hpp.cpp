// granule.hpp.
#include <granule.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#define CHECK(...)                                                                                         \
  ((__VA_ARGS__) ? void() : (std::fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__), std::exit(1)))

using granule::parallel_for, granule::parallel_for_each, granule::parallel_invoke, granule::parallel_reduce;

// Takes about a nanosecond a round, so that loops are worth sharing.
static void burn(int rounds) {
  for (volatile int round = 0; round < rounds; round = round + 1) {
  }
}

// Returns once `count` threads have called it, so it hangs unless they run at the same time.
static void meet(std::atomic<int> &arrived, int count) {
  for (arrived++; arrived < count;) std::this_thread::yield();
}

// The exception of this type that `work` throws.
template <class Exception, class Work> static Exception thrown_by(Work work) {
  try {
    work();
  } catch (const Exception &exception) {
    return exception;
  }
  CHECK(!"it throws");
  std::abort();
}

static granule_context *current() {
  granule_context *context;
  granule::check(granule_context_current(&context));
  return context;
}

// An accumulator that owns memory, counts its instances, and has no default constructor.
struct Text {
  static inline std::atomic<int> alive{0};
  std::string letters;

  explicit Text(std::string letters) : letters(std::move(letters)) { alive++; }
  Text(const Text &other) : letters(other.letters) { alive++; }
  Text(Text &&other) : letters(std::move(other.letters)) { alive++; }
  Text &operator=(Text &&) = default;
  ~Text() { alive--; }
};

static Text joined(Text left, const Text &right) {
  left.letters += right.letters;
  return left;
}

static void each_form_covers_each_item_once() {
  for (int length : {0, 1, 2, 7, 1000, 50000}) {
    std::vector<int> visits(length);
    parallel_for(visits.size(), [&](size_t i) { visits[i]++, burn(100); });
    parallel_for(length, [&](int start, int end) {
      CHECK(start < end);
      for (int i = start; i < end; i++) visits[i]++;
    });
    parallel_for(-5, length - 5, [&](auto i) { visits[i + 5]++; });
    parallel_for(0, visits.size(), [&](auto start, auto end) {
      while (start < end) visits[start++]++;
    });
    parallel_for_each(visits, [](int &count) { count++; });
    parallel_for_each(visits.rbegin(), visits.rend(), [](int &count) { count++; });
    CHECK(std::count(visits.begin(), visits.end(), 6) == length);
  }
  int array[] = {1, 2, 3};
  std::deque<int> deque(5000, 1);
  parallel_for_each(array, [](int &value) { value *= 2; });
  parallel_for_each(deque, [](int &value) { value *= 2; });
  CHECK(array[2] == 6 && std::count(deque.begin(), deque.end(), 2) == 5000);
}

static void bounds_may_be_any_integers() {
  auto count = [](auto first, auto last) {
    return parallel_reduce(first, last, uint64_t{0}, [](auto start, auto end, uint64_t &total) {
      total += uint64_t(end) - uint64_t(start);
    }, std::plus<>());
  };
  enum { SEVEN = 7 };
  CHECK(count(INT32_MIN, INT32_MAX) == UINT32_MAX && count(UINT64_MAX - 3, UINT64_MAX) == 3);
  CHECK(count(int8_t{-128}, int8_t{127}) == 255 && count(5, 2) == 0 && count(0, SEVEN) == 7);
  CHECK(parallel_reduce(SEVEN, 0, [](int i) { return i; }, std::plus<>()) == 21);
  CHECK(count(-2, size_t{10}) == 12 && count(-2, 0u) == 2 && count(size_t{1}, -1) == 0 && count(1u, -1) == 0);
  CHECK(count(uint8_t{3}, int64_t{-1}) == 0 && count(5u, 9) == 4 && count(-1, UINT32_MAX) == uint64_t{1} << 32);
  CHECK(parallel_reduce(-3, 2u, 0L, [](long i) { return i; }, std::plus<>()) == -5);
  CHECK(std::strstr(thrown_by<std::length_error>([&] { count(0, UINT64_MAX); }).what(), "INT64_MAX"));
  parallel_for(-3, [](int) { CHECK(!"a negative length has no items"); });
}

// `std::bind` ignores further arguments, so these bodies could be called with a range too.
static void a_body_that_takes_one_index_gets_each() {
  using namespace std::placeholders;
  struct Counter {
    std::atomic<int> calls{0};
    int count(int i) { return calls++, i; }
    void count_range(int start, int end) { calls += end - start; }
  } counter;
  parallel_for(1000, std::bind(&Counter::count, &counter, _1));
  parallel_for(1000, std::bind(&Counter::count_range, &counter, _1, _2));
  parallel_for(1000, [&](int, int step = 1) { counter.calls += step; });
  CHECK(parallel_reduce(1000, 0, std::bind(&Counter::count, &counter, _1), std::plus<>()) == 499500);
  CHECK(parallel_reduce(1000, 0, [](int start, int end, int &sum) { return sum + end - start; }, std::plus<>()) == 1000);
  CHECK(counter.calls == 4000);
}

static void reductions_keep_their_order() {
  for (int length : {0, 1, 3, 3000}) {
    auto letter = [](int i) { return burn(2000), std::string(1, char('a' + i % 26)); };
    std::string expected;
    for (int i = 0; i < length; i++) expected += letter(i);
    CHECK(parallel_reduce(length, std::string(), letter, std::plus<>()) == expected);
    auto in_place = [&](int start, int end, Text &text) {
      while (start < end) text.letters += letter(start++);
    };
    auto by_value = [&](int start, int end, Text text) { return in_place(start, end, text), text; };
    CHECK(parallel_reduce(length, Text(""), in_place, joined).letters == expected);
    CHECK(parallel_reduce(length, Text(""), by_value, joined).letters == expected);
  }
  CHECK(Text::alive == 0);
  // `std::max` returns a reference to one of its arguments.
  auto longer = [](const std::string &a, const std::string &b) -> const std::string & { return std::max(a, b); };
  CHECK(parallel_reduce(999, std::string(), [](int i) { return burn(2000), std::to_string(i); }, longer) == "998");
}

template <size_t ALIGNMENT> static void accumulators_are_aligned() {
  struct alignas(ALIGNMENT) Sum {
    long value;
  };
  auto add = [](long start, long end, Sum &sum) {
    CHECK(reinterpret_cast<uintptr_t>(&sum) % ALIGNMENT == 0);
    for (; start < end; burn(1000)) sum.value += start++;
  };
  auto merge = [](const Sum &left, const Sum &right) { return Sum{left.value + right.value}; };
  CHECK(parallel_reduce(2000L, Sum{0}, add, merge).value == 1999000);
}

static void an_exception_stops_its_loop_and_reaches_the_caller() {
  constexpr int LENGTH = 1 << 30;
  std::atomic<int> begun{0};
  auto fail_once = [&](int) {
    if (begun++ == 3000) throw std::out_of_range("item 3000");
    burn(1000);
  };
  CHECK(!std::strcmp(thrown_by<std::out_of_range>([&] { parallel_for(LENGTH, fail_once); }).what(), "item 3000"));
  CHECK(begun < LENGTH / 16);
  CHECK(thrown_by<int>([] { parallel_for(5000, [](int) { burn(1000); throw 7; }); }) == 7);
  // It passes through an outer loop, and one that is caught there stops only the inner.
  auto inner = [] { parallel_for(100, [](int i) { burn(1000); if (i == 50) throw 'x'; }); };
  CHECK(thrown_by<char>([&] { parallel_for(20, [&](int) { inner(); }); }) == 'x');
  CHECK(parallel_reduce(20, 0, [&](int) { return int(thrown_by<char>(inner) == 'x'); }, std::plus<>()) == 20);

  auto fail_late = [](int i) { return burn(2000), i == 2500 ? throw 1 : Text("some letters, too many for a short string"); };
  CHECK(thrown_by<int>([&] { parallel_reduce(3000, Text(""), fail_late, joined); }) == 1);
  CHECK(Text::alive == 0);
}

// These need two threads at once.
static void work_is_shared() {
  std::atomic<int> arrived{0};
  const std::thread::id caller = std::this_thread::get_id();
  auto fail_elsewhere = [&](int) {
    meet(arrived, 2);
    if (std::this_thread::get_id() != caller) throw 2;
  };
  CHECK(thrown_by<int>([&] { parallel_for(2, fail_elsewhere); }) == 2);
  arrived = 0;
  auto fill = [&](int, int, Text &text) { meet(arrived, 2), text.letters = "x"; };
  CHECK(thrown_by<int>([&] { parallel_reduce(2, Text(""), fill, [](Text, Text) -> Text { throw 3; }); }) == 3);
  CHECK(Text::alive == 0);
  arrived = 0;
  parallel_invoke([&] { meet(arrived, 2); }, [&] { meet(arrived, 2); });
}

static std::atomic<int> plain_calls{0};
static int plain_function() { return plain_calls++; }

static long fibonacci(int n) {
  if (n < 2) return n;
  long a, b;
  parallel_invoke([&] { a = fibonacci(n - 1); }, [&] { b = fibonacci(n - 2); });
  return a + b;
}

static void invoke_calls_everything_once() {
  CHECK(fibonacci(23) == 28657);
  const std::function<void()> wrapped = plain_function;
  parallel_invoke(plain_function, &plain_function, wrapped, [owned = std::make_unique<int>(0)]() mutable { plain_function(); },
                  plain_function);
  parallel_invoke(plain_function);
  CHECK(plain_calls == 6);
  CHECK(thrown_by<int>([] { parallel_invoke([] { throw 4; }, plain_function, [] { throw 4; }); }) == 4 && plain_calls == 7);
  plain_calls = 0;
}

static void everything() {
  each_form_covers_each_item_once();
  bounds_may_be_any_integers();
  a_body_that_takes_one_index_gets_each();
  reductions_keep_their_order();
  accumulators_are_aligned<32>(), accumulators_are_aligned<64>(), accumulators_are_aligned<256>();
  an_exception_stops_its_loop_and_reaches_the_caller();
  invoke_calls_everything_once();
}

static void loops_run_on_the_context_that_they_are_in() {
  granule_context *const outside = current();
  const granule::context outer(3), inner(2);
  auto all_see = [](granule_context *expected) {
    parallel_for(8, [=](int) { parallel_for(100, [=](int) { burn(2000), CHECK(current() == expected); }); });
  };
  all_see(outside);
  outer.run([&] {
    parallel_for(4, [&](int) {
      inner.run([&] { all_see(inner.get()); });
      all_see(outer.get());
    });
  });
  CHECK(thrown_by<int>([&] { outer.run([] { throw 5; }); }) == 5 && current() == outside);
  CHECK(outer.run(current) == outer.get() && *inner.run([] { return std::make_unique<int>(6); }) == 6);
  CHECK(granule_context_threads(outer.get()) == 3 && granule_context_free(outside) == GRANULE_INVALID_ARGUMENT);
  const auto refusal = thrown_by<granule::error>([] { granule::context(-1); });
  CHECK(refusal.status() == GRANULE_INVALID_ARGUMENT && std::strstr(refusal.what(), "0 to 4096"));
}

template <class Body> static void wrapper(Body body) { parallel_for(10, body); }
static constexpr int WRAPPER_LINE = __LINE__ - 1;

static void passes_its_caller_on(const std::function<void(int)> &body, granule::location where = granule::location::current()) {
  parallel_for(10, body, where);
  CHECK(parallel_reduce(10, 0, [](int i) { return i; }, std::plus<>(), granule::location::current()) == 45);
}

static void each_call_has_a_site() {
  const granule::unique<granule_config> config(granule_config_new());
  granule::check(granule_config_set_profiling(config.get(), true));
  const granule::context context(*config);
  const int line = __LINE__;
  context.run([] {
    for (int round = 0; round < 2; round++) {
      passes_its_caller_on([](int) {});
      passes_its_caller_on([](int) {});
      parallel_invoke([] {}, [] {});
      wrapper([](int) {}), wrapper([](int) {});
    }
  });
  char *text;
  granule::check(granule_context_report(context.get(), GRANULE_REPORT_JSON, &text));
  const std::string report = text;
  granule_report_free(text);
  auto has = [&](int line, const char *end) { return report.find("hpp.cpp:" + std::to_string(line) + end) != report.npos; };
  CHECK(has(line + 3, "\"") && has(line + 4, "\"") && has(line + 5, "\"") && !has(line + 3, " #2"));
  CHECK(has(WRAPPER_LINE, "\"") && has(WRAPPER_LINE, " #2") && !has(WRAPPER_LINE, " #3"));
}

static void objects_of_the_c_library_are_freed() {
  const granule::context context(2);
  int64_t shape[] = {1000}, strides[] = {1};
  std::vector<int> values(1000);
  {
    const granule_runtime_options options = {GRANULE_CPU, 0, 0, {}};
    const granule_tensor tensor = {values.data(), sizeof(int), 1, shape, strides};
    const int mode = GRANULE_WRITE;
    auto runtime = granule::make<granule_runtime>(granule_runtime_new, context.get(), &options);
    auto handle = granule::make<granule_handle>(granule_handle_register, runtime.get(), &tensor, GRANULE_READ_WRITE);
    auto kernel = granule::make<granule_kernel>(granule_kernel_new, "count", 1, &mode, 0);
    auto count = [](void *expected, const granule_tensor *out, const void *, int) noexcept {
      parallel_for(out->shape[0], [=](int64_t i) { static_cast<int *>(out->data)[i] = current() == expected ? int(i) : -1; });
      return 0;
    };
    granule::check(granule_kernel_add_cpu(kernel.get(), "loop", count, context.get()));
    granule_handle *operand = handle.get();
    granule::check(granule_submit(runtime.get(), kernel.get(), &operand, nullptr));
  }
  CHECK(std::accumulate(values.begin(), values.end(), 0) == 499500);
}

static void threads_take_turns_with_a_runtime() {
  const granule::context context(2);
  const granule_runtime_options options = {GRANULE_CPU, 0, 8, {}};
  long total = 0;
  const granule_tensor tensor = {&total, sizeof total, 0, nullptr, nullptr};
  const int mode = GRANULE_READ_WRITE;
  auto runtime = granule::make<granule_runtime>(granule_runtime_new, context.get(), &options);
  auto handle = granule::make<granule_handle>(granule_handle_register, runtime.get(), &tensor, mode);
  auto kernel = granule::make<granule_kernel>(granule_kernel_new, "add", 1, &mode, sizeof(int));
  auto add = [](void *, const granule_tensor *sum, const void *term, int) noexcept {
    return burn(3000), *static_cast<long *>(sum->data) += *static_cast<const int *>(term), 0;
  };
  granule::check(granule_kernel_add_cpu(kernel.get(), "plain", add, nullptr));
  auto submit = [&, operand = handle.get()] {
    for (int term = 0; term < 1000; term++) {
      granule::check(granule_submit(runtime.get(), kernel.get(), &operand, &term));
      if (term % 100 == 0) granule::check(granule_wait(runtime.get()));
    }
  };
  std::array<std::thread, 4> threads;
  for (std::thread &thread : threads) thread = std::thread(submit);
  for (std::thread &thread : threads) thread.join();
  std::thread([&] { handle.reset(), runtime.reset(); }).join();
  CHECK(total == 4 * 499500);
}

int main() {
  // Several threads start the default context, and make the same sites, at once.
  std::array<std::thread, 4> threads;
  for (std::thread &thread : threads) thread = std::thread(each_form_covers_each_item_once);
  for (std::thread &thread : threads) thread.join();

  everything();
  for (int count : {1, 2, 8}) granule::context(count).run(everything);
  granule::context(2).run(work_is_shared);
  loops_run_on_the_context_that_they_are_in();
  each_call_has_a_site();
  objects_of_the_c_library_are_freed();
  threads_take_turns_with_a_runtime();
  std::puts("hpp: ok");
}
