// distributed/ranks.h's calls, through MPI. This is built apart from the runtime, as
// lib/tfvk/mpi.so.
#include "distributed/ranks.h"

#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static mpi_world world;
static MPI_Datatype unit;

struct mpi_request {
    MPI_Request handle;
};

// MPI spins while it waits, which would take a core from a software device or a neighbour's timing.
static bool gather_quietly(void)
{
    enum { EAGER_TRIES = 200, NAP_MICROSECONDS = 100 };
    MPI_Request request;
    int status = MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int tries = 0, done = 0; status == MPI_SUCCESS && !done; tries += tries < EAGER_TRIES) {
        status = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (!done && tries == EAGER_TRIES)
            usleep(NAP_MICROSECONDS);
    }
    return status == MPI_SUCCESS;
}

// The receiver adds the pieces up. MPI's own reduction may take any order, and Open MPI's
// MPI_Ireduce_scatter passes everything through one rank.
static bool start_scatter(rank_pieces sent, rank_pieces received, mpi_request **out)
{
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): advance ends it
    return (*out = malloc(sizeof **out)) &&
           MPI_Ialltoallv(sent.data, sent.sizes, sent.starts, unit, received.data, received.sizes,
                          received.starts, unit, MPI_COMM_WORLD, &(*out)->handle) == MPI_SUCCESS;
}

static bool start_gather(rank_pieces all, mpi_request **out)
{
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): advance ends it
    return (*out = malloc(sizeof **out)) &&
           MPI_Iallgatherv(MPI_IN_PLACE, 0, unit, all.data, all.sizes, all.starts, unit,
                           MPI_COMM_WORLD, &(*out)->handle) == MPI_SUCCESS;
}

static bool gather_to_first(rank_pieces all)
{
    const void *own = (char *)all.data + (size_t)all.starts[world.rank] * PIECE_UNIT;
    return gather_quietly() &&
           MPI_Gatherv(world.rank ? own : MPI_IN_PLACE, all.sizes[world.rank], unit, all.data,
                       all.sizes, all.starts, unit, 0, MPI_COMM_WORLD) == MPI_SUCCESS;
}

static bool advance(mpi_request **started)
{
    int done = 0;
    if (*started && MPI_Test(&(*started)->handle, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        return false;
    if (done) {
        free(*started);
        *started = NULL;
    }
    return true;
}

static bool share(void *data, int size, int from)
{
    return gather_quietly() && MPI_Bcast(data, size, MPI_BYTE, from, MPI_COMM_WORLD) == MPI_SUCCESS;
}

// MPI_Allreduce need not give every rank the same bits, and the ranks decide by these.
static bool sum(double *values, int count)
{
    return gather_quietly() &&
           MPI_Reduce(world.rank ? values : MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, 0,
                      MPI_COMM_WORLD) == MPI_SUCCESS &&
           share(values, count * (int)sizeof *values, 0);
}

static void leave(int exit_status)
{
    if (exit_status)
        MPI_Abort(MPI_COMM_WORLD, exit_status);
    gather_quietly();
    MPI_Finalize();
}

static const mpi_world *join(void)
{
    int threading, rank, size, local_rank;
    MPI_Comm host;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading) != MPI_SUCCESS)
        return NULL;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &local_rank);
    int lowest = rank;
    MPI_Bcast(&lowest, 1, MPI_INT, 0, host);
    MPI_Comm_free(&host);
    MPI_Type_contiguous(PIECE_UNIT, MPI_BYTE, &unit);
    MPI_Type_commit(&unit);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    world = (mpi_world){.rank = (uint32_t)rank,
                        .size = (uint32_t)size,
                        .host = (uint32_t)lowest,
                        .local_rank = (uint32_t)local_rank,
                        .start_scatter = start_scatter,
                        .start_gather = start_gather,
                        .gather_to_first = gather_to_first,
                        .advance = advance,
                        .sum = sum,
                        .share = share,
                        .leave = leave};
    return &world;
}

TFVK_EXPORTED_ const mpi_world *(*const tfvk_mpi_world)(void) = join;
