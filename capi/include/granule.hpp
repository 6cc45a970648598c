// Granule for C++17: parallel loops that measure themselves and pick their own granularity. The manual is docs/cpp.md.
// Licensed under MIT or Apache-2.0.
//
// A loop runs on the context whose callback it is in, or else on the default one. Its body runs on several threads at
// once. If the body throws, the loop stops, and its caller gets the exception once the started work has ended.

#ifndef GRANULE_HPP
#define GRANULE_HPP

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "granule.h"

// A loop converts its index to whichever integer its body takes.
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#endif

namespace granule {

/// A failed call to the library. `what()` names the cause.
class error : public std::runtime_error {
 public:
  explicit error(int status) : std::runtime_error(granule_last_error()), status_(status) {}
  int status() const noexcept { return status_; }

 private:
  int status_;
};

// What follows differs with and without exceptions, so a program that has files of both kinds needs two sets of symbols.
#ifdef __cpp_exceptions
inline namespace throwing {
#else
inline namespace aborting {
#endif

/// Throws an `error` unless a C function has succeeded. Without exceptions, it prints the cause and aborts.
inline void check(int status) {
  if (status == GRANULE_OK) return;
#ifdef __cpp_exceptions
  throw error(status);
#else
  std::fprintf(stderr, "granule: %s\n", granule_last_error());
  std::abort();
#endif
}

/// Frees an object of the C library. It cannot throw, so it prints a failure on standard error.
struct deleter {
  void operator()(granule_config *config) const noexcept { granule_config_free(config); }
  void operator()(granule_context *context) const noexcept { report(granule_context_free(context)); }
  void operator()(granule_runtime *runtime) const noexcept { report(granule_runtime_free(runtime)); }
  void operator()(granule_handle *handle) const noexcept { report(granule_handle_free(handle)); }
  void operator()(granule_kernel *kernel) const noexcept { granule_kernel_free(kernel); }

 private:
  static void report(int status) noexcept {
    if (status != GRANULE_OK) std::fprintf(stderr, "granule: %s\n", granule_last_error());
  }
};

/// Owns an object of the C library.
template <class T> using unique = std::unique_ptr<T, deleter>;

/// Calls a C function whose last parameter is the place for a new `T`, and owns that.
template <class T, class Function, class... Arguments> unique<T> make(Function function, Arguments &&...arguments) {
  T *made = nullptr;
  check(function(std::forward<Arguments>(arguments)..., &made));
  return unique<T>(made);
}

/// The place of a call in the source. A function that wraps a loop can take one with the default `location::current()` and
/// pass it on, so that each of its callers has a site of its own.
struct location {
  const char *file;
  int line;

  static constexpr location current(const char *file = __builtin_FILE(), int line = __builtin_LINE()) noexcept {
    return {file, line};
  }
};

namespace detail {

/// The sites of one type of body. A lambda has one; a function pointer or a `std::function` may have many.
class sites {
 public:
  explicit sites(location where) : where_(where) {
    check(granule_site_new((std::string(where.file) + ":" + std::to_string(where.line)).c_str(), &site_));
  }

  granule_site *at(location where) { return is_at(where) ? site_ : find_or_add(where); }

 private:
  bool is_at(location where) const {
    return where.line == where_.line && (where.file == where_.file || std::strcmp(where.file, where_.file) == 0);
  }

  granule_site *find_or_add(location where) {
    sites *last = this;
    while (!last->is_at(where)) {
      // Acquire: pairs with the exchange below, which publishes the next entry.
      sites *next = last->next_.load(std::memory_order_acquire);
      if (next == nullptr) {
        auto added = std::make_unique<sites>(where);
        if (last->next_.compare_exchange_strong(next, added.get(), std::memory_order_acq_rel)) next = added.release();
      }
      last = next;
    }
    return last->site_;
  }

  location where_;
  granule_site *site_ = nullptr;
  std::atomic<sites *> next_{nullptr};
};

template <class... Body> granule_site *site_of(location where) {
  static sites all(where);
  return all.at(where);
}

/// Carries the first exception of a call's bodies to its caller, as none may pass through the library.
class first_exception {
 public:
  /// Calls `work`, and returns a callback's code.
  template <class Work> int guard(Work &&work) noexcept {
#ifdef __cpp_exceptions
    try {
      work();
    } catch (...) {
      // Relaxed: the flag only picks the thread that writes, and the end of the call publishes what it wrote.
      if (!is_taken_.exchange(true, std::memory_order_relaxed)) thrown_ = std::current_exception();
      return 1;
    }
#else
    work();
#endif
    return 0;
  }

  void finish(int status) const {
    if (status == GRANULE_OK) return;
    if (thrown_) std::rethrow_exception(thrown_);
    check(status);
  }

 private:
  std::atomic<bool> is_taken_{false};
  std::exception_ptr thrown_;
};

/// How a range holds its body. A small one is copied, so that the compiler knows that the items do not change its
/// captures, and can keep those in registers.
template <class Body, class Copy = std::decay_t<Body>>
using held = std::conditional_t<std::is_trivially_copy_constructible_v<Copy> && sizeof(Copy) <= 64, const Copy, const Body &>;

/// Keeps a call with one bound and a location from matching the form with two bounds.
template <class Last> using unless_location = std::enable_if_t<!std::is_same_v<Last, location>>;

/// A bound as an integer, if it is an enumerator.
template <class Bound> using integer = std::conditional_t<std::is_enum_v<Bound>, decltype(+Bound()), Bound>;

/// The type of the integers between two bounds. It is signed if the first is, as they may then be negative.
template <class First, class Last>
using index = std::conditional_t<std::is_signed_v<integer<First>> && std::is_unsigned_v<integer<Last>>,
                                 std::make_signed_t<std::common_type_t<integer<First>, integer<Last>, std::int64_t>>,
                                 std::common_type_t<integer<First>, integer<Last>>>;

/// The integers from `first` up to `last`, as the library's items from 0.
template <class First, class Last> class indices {
  static_assert(std::is_integral_v<integer<First>> && std::is_integral_v<integer<Last>>,
                "a loop's bounds are integers; parallel_for_each takes iterators");
  using Index = index<First, Last>;
  using Unsigned = std::make_unsigned_t<std::common_type_t<Index, std::size_t>>;

 public:
  indices(integer<First> first, integer<Last> last) : first_(static_cast<Unsigned>(first)), length_(0) {
    const Index start = first, end = last;
    // Only the last bound can change its sign as it becomes an index.
    const bool is_kept = (last > 0) == (end > 0);
    if (is_kept && start < end) length_ = static_cast<Unsigned>(end) - first_;
    if ((!is_kept && last > 0) || length_ != length()) too_long();
  }

  std::size_t length() const { return static_cast<std::size_t>(length_); }
  Index operator[](std::size_t item) const { return static_cast<Index>(first_ + item); }

 private:
  [[noreturn]] static void too_long() {
    constexpr const char *CAUSE = "a loop has over SIZE_MAX items, or a signed first bound and a last one over INT64_MAX";
#ifdef __cpp_exceptions
    throw std::length_error(CAUSE);
#else
    std::fprintf(stderr, "granule: %s\n", CAUSE);
    std::abort();
#endif
  }

  Unsigned first_, length_;
};

/// Accumulators that the library holds itself, as it may copy and drop them as bytes.
template <class T> class plain_accumulators {
 public:
  using cell = T;

  explicit plain_accumulators(T identity) : whole(std::move(identity)) {}
  T &open(cell &place) { return place; }
  template <class Combine> void merge(cell &left, cell &right, Combine &combine) {
    left = combine(std::move(left), std::move(right));
  }
  T result() { return std::move(whole); }

  cell whole;
};

/// Accumulators on the heap, to which the library holds pointers. Null stands for the identity. They are all listed here,
/// because a loop that stops drops its pointers.
template <class T> class boxed_accumulators {
  struct box {
    std::optional<T> value;
    box *earlier;
  };

 public:
  using cell = box *;

  explicit boxed_accumulators(T identity) : identity_(std::move(identity)) {}
  ~boxed_accumulators() {
    for (box *next = latest_.load(std::memory_order_relaxed); next != nullptr;) delete std::exchange(next, next->earlier);
  }

  T &open(cell &place) {
    if (place == nullptr) {
      place = new box{std::optional<T>(std::in_place, std::as_const(identity_)), nullptr};
      // Relaxed: the list is read only after the end of the loop, which publishes it.
      place->earlier = latest_.exchange(place, std::memory_order_relaxed);
    }
    return *place->value;
  }

  template <class Combine> void merge(cell &left, cell right, Combine &combine) {
    if (left == nullptr) {
      left = right;
    } else if (right != nullptr) {
      T merged = combine(std::move(*left->value), std::move(*right->value));
      *left->value = std::move(merged);
      right->value.reset();
    }
  }

  T result() { return std::move(whole == nullptr ? identity_ : *whole->value); }

  cell whole = nullptr;

 private:
  T identity_;
  std::atomic<box *> latest_{nullptr};
};

template <class T>
using accumulators =
    std::conditional_t<std::is_trivially_copyable_v<T> && alignof(T) <= 64, plain_accumulators<T>, boxed_accumulators<T>>;

/// A function without parameters, and the place of the call that it is given to. Only a parameter's own type can have a
/// default after a parameter pack.
struct call {
  template <class Function, class Plain = std::remove_reference_t<Function>,
            class = std::enable_if_t<!std::is_same_v<std::decay_t<Function>, call>>>
  call(Function &&given, location at = location::current())
      : function(const_cast<void *>(reinterpret_cast<const void *>(std::addressof(given)))),
        run([](void *erased) { static_cast<void>((*reinterpret_cast<Plain *>(erased))()); }),
        where(at) {}

  void *function;
  void (*run)(void *);
  location where;
};

/// Some calls, which are halved until each is alone.
struct calls {
  const call *first;
  std::size_t count;
  granule_site *site;
  first_exception *thrown;

  static int run(void *data) noexcept {
    const calls &all = *static_cast<calls *>(data);
    if (all.count == 1) return all.thrown->guard([&] { all.first->run(all.first->function); });
    const std::size_t half = all.count / 2;
    calls left{all.first, half, all.site, all.thrown}, right{all.first + half, all.count - half, all.site, all.thrown};
    return granule_join(all.site, run, &left, run, &right);
  }
};

/// Compiles only if a partial result of type `T` can hold a `Value`'s fraction.
template <class T, class Value>
constexpr void keeps_fractions() {
  static_assert(!std::is_integral_v<T> || !std::is_floating_point_v<std::decay_t<Value>>,
                "an integer identity would cut off each fraction: write 0.0, not 0");
}

}  // namespace detail

/// A pool of threads of your own, with what it has learned.
class context {
 public:
  /// With so many threads, its callers included. With 0 it has the default number.
  explicit context(int threads = 0) {
    const unique<granule_config> config(granule_config_new());
    check(granule_config_set_threads(config.get(), threads));
    raw_ = make<granule_context>(granule_context_new, config.get());
  }

  explicit context(const granule_config &config) : raw_(make<granule_context>(granule_context_new, &config)) {}

  /// Calls `work` on this thread, and returns its result by value. Its loops run on this context.
  template <class Work> auto run(Work &&work) const {
    if constexpr (std::is_void_v<std::invoke_result_t<Work &>>) {
      run_inside(work);
    } else {
      std::optional<std::decay_t<std::invoke_result_t<Work &>>> result;
      run_inside([&] { result.emplace(work()); });
      return std::move(*result);
    }
  }

  /// The context, for the C functions.
  granule_context *get() const noexcept { return raw_.get(); }

 private:
  template <class Work> void run_inside(Work &&work) const {
    detail::first_exception thrown;
    auto guarded = [&] { return thrown.guard(work); };
    auto callback = [](void *data) noexcept { return (*static_cast<decltype(guarded) *>(data))(); };
    thrown.finish(granule_context_run(get(), callback, &guarded));
  }

  unique<granule_context> raw_;
};

/// Calls `body(i)` for each integer from `first` up to `last`. If the body needs two arguments, it calls
/// `body(start, end)` on ranges that are not empty, and that cover those integers once.
template <class First, class Last, class Body, class = detail::unless_location<Body>>
void parallel_for(First first, Last last, const Body &body, location where = location::current()) {
  using Index = detail::index<First, Last>;
  struct state {
    detail::indices<First, Last> items;
    const Body &body;
    detail::first_exception thrown;
  } loop{{first, last}, body, {}};

  auto run_range = [](void *data, std::size_t from, std::size_t to) noexcept {
    state &shared = *static_cast<state *>(data);
    return shared.thrown.guard([&] {
      detail::held<Body> own = shared.body;
      const Index start = shared.items[from], end = shared.items[to];
      if constexpr (std::is_invocable_v<const Body &, Index>) {
        for (Index i = start; i < end; i++) own(Index(i));
      } else {
        static_assert(std::is_invocable_v<const Body &, Index, Index>, "a body takes (i) or (start, end), and is not mutable");
        own(Index(start), Index(end));
      }
    });
  };
  loop.thrown.finish(granule_for(detail::site_of<Body>(where), loop.items.length(), run_range, &loop));
}

/// The same, from 0 up to `length`.
template <class Index, class Body>
void parallel_for(Index length, const Body &body, location where = location::current()) {
  granule::parallel_for(detail::integer<Index>(0), length, body, where);
}

/// Calls `body(element)` for each element between two random-access iterators.
template <class Iterator, class Body>
void parallel_for_each(Iterator first, Iterator last, const Body &body, location where = location::current()) {
  using Traits = std::iterator_traits<Iterator>;
  static_assert(std::is_base_of_v<std::random_access_iterator_tag, typename Traits::iterator_category>,
                "parallel_for_each needs random access");
  static_assert(!std::is_same_v<typename Traits::reference, std::vector<bool>::reference>,
                "threads cannot write a std::vector<bool>, whose elements share words; use chars, or pass it as const");
  using Index = typename Traits::difference_type;
  auto run_range = [first, &body](Index start, Index end) {
    detail::held<Body> own = body;
    for (Iterator at = first + start, stop = first + end; at != stop; ++at) own(*at);
  };
  granule::parallel_for(last - first, run_range, where);
}

/// The same, for an array or a container.
template <class Elements, class Body>
void parallel_for_each(Elements &&elements, const Body &body, location where = location::current()) {
  using std::begin, std::end;
  granule::parallel_for_each(begin(elements), end(elements), body, where);
}

/// Combines `body(i)` for each integer from `first` up to `last`, in that order, by `combine(left, right)`. That must be
/// associative, but need not commute. Each partial result starts as a copy of `identity`.
///
/// If the body needs three arguments, `body(start, end, partial)` adds a range to a partial result. It either changes
/// that through a reference, or returns the new one.
template <class First, class Last, class T, class Body, class Combine, class = detail::unless_location<Combine>>
T parallel_reduce(First first, Last last, T identity, const Body &body, const Combine &combine,
                  location where = location::current()) {
  using Index = detail::index<First, Last>;
  using Cell = typename detail::accumulators<T>::cell;
  struct state {
    detail::indices<First, Last> items;
    const Body &body;
    const Combine &combine;
    detail::accumulators<T> partials;
    detail::first_exception thrown;
  } loop{{first, last}, body, combine, detail::accumulators<T>(std::move(identity)), {}};

  auto fold = [](void *data, void *cell, std::size_t from, std::size_t to) noexcept {
    state &shared = *static_cast<state *>(data);
    return shared.thrown.guard([&] {
      detail::held<Body> own = shared.body;
      const Index start = shared.items[from], end = shared.items[to];
      T &partial = shared.partials.open(*static_cast<Cell *>(cell));
      if constexpr (std::is_invocable_v<const Body &, Index>) {
        detail::keeps_fractions<T, std::invoke_result_t<const Combine &, T, std::invoke_result_t<const Body &, Index>>>();
        T total = std::move(partial);
        for (Index i = start; i < end; i++) {
          T next = shared.combine(std::move(total), own(Index(i)));
          total = std::move(next);
        }
        partial = std::move(total);
      } else if constexpr (std::is_invocable_v<const Body &, Index, Index, T>) {
        static_assert(!std::is_void_v<std::invoke_result_t<const Body &, Index, Index, T>>,
                      "a body that returns nothing must take its partial result as `T &`");
        detail::keeps_fractions<T, std::invoke_result_t<const Body &, Index, Index, T>>();
        T next = own(Index(start), Index(end), std::move(partial));
        partial = std::move(next);
      } else {
        static_assert(std::is_invocable_v<const Body &, Index, Index, T &>,
                      "a body takes (i) or (start, end, partial), and is not mutable");
        if constexpr (std::is_void_v<std::invoke_result_t<const Body &, Index, Index, T &>>) {
          own(Index(start), Index(end), partial);
        } else {
          detail::keeps_fractions<T, std::invoke_result_t<const Body &, Index, Index, T &>>();
          partial = T(own(Index(start), Index(end), partial));
        }
      }
    });
  };
  auto merge = [](void *data, void *left, const void *right) noexcept {
    state &shared = *static_cast<state *>(data);
    return shared.thrown.guard([&] {
      Cell later = *static_cast<const Cell *>(right);
      shared.partials.merge(*static_cast<Cell *>(left), later, shared.combine);
    });
  };
  granule_site *site = detail::site_of<Body, Combine>(where);
  loop.thrown.finish(granule_reduce(site, loop.items.length(), &loop.partials.whole, sizeof(Cell), fold, merge, &loop));
  return loop.partials.result();
}

/// The same, from 0 up to `length`.
template <class Index, class T, class Body, class Combine>
T parallel_reduce(Index length, T identity, const Body &body, const Combine &combine, location where = location::current()) {
  return granule::parallel_reduce(detail::integer<Index>(0), length, std::move(identity), body, combine, where);
}

/// Calls each function once, on several threads if that pays. It suits recursions, however fine. All are called even if
/// one throws.
template <class... Rest> void parallel_invoke(detail::call first, Rest &&...rest) {
  const detail::call all[] = {first, detail::call(rest, first.where)...};
  detail::first_exception thrown;
  detail::calls whole{all, std::size(all), detail::site_of<Rest...>(first.where), &thrown};
  thrown.finish(detail::calls::run(&whole));
}

}  // inline namespace
}  // namespace granule

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

#endif
