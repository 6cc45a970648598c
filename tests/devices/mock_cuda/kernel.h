// What the mock of the driver shares with the kernels that the mock of NVRTC compiles.
struct Triple { unsigned x, y, z; };

// One thread of a launch.
struct Thread { Triple block, sizes, member; void (*barrier)(); bool has_trapped; };

struct Kernel {
    void (*run)(Thread *thread, void **arguments);
    // The size of each parameter, and then 0.
    const unsigned long *sizes;
    bool has_barrier;
};
