// A C++ library to be loaded at run time.
namespace physics
{
template <typename Count> struct Grid {
    __attribute__((noinline)) static void relax(Count rounds)
    {
        for (volatile Count left = rounds; left > 0;)
            left = left - 1;
    }
};
} // namespace physics

extern "C" void in_plugin()
{
    physics::Grid<long>::relax(1000000);
    __asm__ volatile(""); // no tail call
}
