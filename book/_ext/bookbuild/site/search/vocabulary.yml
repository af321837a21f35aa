# What readers type, where the book's own words differ. See "Search" in docs/site.md.

# Each pattern is read as the word, in the book and in a query alike.
phrases:
  disable: (turn|switch)(ing)? (it )?off
  enable: (turn|switch)(ing)? on
  multiple: ([2-9]|\d\d+|two|three|four|eight|both|more than one|second|all (of )?(my|the|our))(?= ?x? (\w+ )?(gpus|cards|devices|nodes|machines|servers|computers|tpus|[avh]100s))|(more than one|second)(?= (gpu|card|node|machine))
  oom memory: out of (\w+ )?(memory|v?ram)|(too much|not enough) (\w+ )?(memory|v?ram)
  speedup: speed(s|ing)? (it )?up
  slow: (too|so) long|ages|takes? (\w+ )?longer
  float64: 64.?bits?|double.precision
  float32: 32.?bits?|single.precision
  bfloat16: 16.?bits?|half.precision
  forloop loop: for.loops?
  whileloop loop: while.loops?|^while$
  ifelse: if.(statements?|else|conditions?)|an if|^if$
  jnpwhere: j?np\.where|^where$
  assign element: \w+\[[^\]]{1,20}\] ?[-+*]?=(?!=)
  count: how (many times|often)
  inplace: in.place
  som: self.organi[sz]ing maps?
  gpu: graphics cards?
  ode: ordinary differential equations?
  pde: partial differential equations?
  dataset: data.sets?
  mswindows: (?<=(on|under|for|with|in) )windows|^windows|windows (1[01]|itself|pc|laptop|machine)
  cpp: c\+\+

# A word also finds the other words of its line, for less.
synonyms:
  - gpu card cuda nvidia accelerator a100 h100 v100 rtx
  - slow slower sluggish slowdown forever
  - fast faster speed speedup accelerate quick quicker
  - detect find see recognise visible available spot identify
  - memory ram vram
  - gradient derivative differentiate autodiff autograd grad backprop backpropagation sensitivity
  - compile compilation jit jitted
  - recompile retrace recompilation
  - random rng prng stochastic
  - float64 double x64 fp64
  - bfloat16 bf16 float16 fp16
  - assign modify mutate update change set overwrite edit
  - element entry item
  - branch conditional condition cond ifelse
  - loop iterate iteration repeat
  - vectorise batch
  - time timing benchmark measure runtime
  - predict estimate guess expect
  - profile profiler bottleneck hotspot
  - save store serialise persist keep
  - load reload read
  - resume restart restore continue
  - install installation setup
  - multi multiple many several
  - node machine server computer
  - convert port translate migrate rewrite
  - result answer output
  - debug debugger inspect
  - reproducible repeatable deterministic
  - wrong incorrect bad garbage
  - differ different disagree mismatch
  - same identical match agree
  - check verify test validate confirm prove
  - class object oop
  - argument parameter input arg param
  - uncertainty confidence
  - som map kohonen
  - plot visualise chart display
  - neuron unit
  - matmul gemm
  - mac macos apple macbook
  - pytorch torch
  - function func fn
  - big large huge giant enormous
  - small tiny little
  - reduce lower shrink cut less
  - avoid prevent stop
  - choose choice pick select decide
  - missing gap blank incomplete
  - outlier anomaly unusual novelty
  - array tensor ndarray vector
  - size shape length
  - vary variable ragged uneven
  - split shard divide spread partition
  - copy transfer move send
  - crash die kill
  - hang freeze stuck deadlock
  - particle atom molecule agent
  - equivalent twin replacement alternative counterpart
  - row sample record
  - column feature

# Further names for places, by page. `top` is the page itself, and `words` more that it is about.
# Any other key stands for the section that has it in its heading, or else most often in its text.
names:
  index:
    top: introduction; what is JAX; where to start; prerequisites; who is this book for; which chapters to
      read; beginner's tutorial; learn JAX; what is this book about; reading order; I am new to JAX; overview;
      why use JAX; what do I need to know first; shortest route
  start/install:
    top: install JAX; getting started; setup; install JAX with GPU support; install on Linux or Ubuntu; set up
      JAX on my computer; first steps
    words: pip driver nvidia plugin environment laptop detected
    need a GPU: is a GPU required; can I use JAX without a GPU; CPU only laptop; should I buy a GPU; hardware
      requirements; follow the book with no GPU; I have no NVIDIA card; is JAX useful on a CPU; will it run on
      an ordinary laptop
    Install: pip install; install som; get the code; wheel; virtual environment
    "0.10.2": JAX version; Python version; Python 3.11; JAX 0.10.2 wrong numbers; which Python do I need;
      supported versions; upgrade JAX
    the device: check that JAX uses the GPU; jax.devices; am I on the GPU; list devices; is it running on the
      CPU or the GPU; which device is an array on; verify the GPU works; how many GPUs do I have; where is my
      code running; get the backend's name
    stack: what is XLA; what is jaxlib; do I need the CUDA Toolkit
    cuda12: nvidia-smi; driver version; which CUDA version
    Require: fail if there is no GPU; force the CPU; disable the GPU; hide the GPU; JAX_PLATFORMS; silent
      fallback to the CPU; choose which GPU to use; run on the CPU although I have a GPU;
      CUDA_VISIBLE_DEVICES; raise an error without a GPU
    doctor: som.doctor; installation problems; broken installation; test my installation; something is wrong
      with my setup; CUDA problems after installing
    yourself: Jupyter notebook; download the code; run the examples
  start/arrays:
    top: JAX arrays; differences between jax.numpy and NumPy; create an array; basic array operations; array
      basics
    words: matrix digits decimal accuracy dtype cast concatenate entries cell
    the same: jax.numpy; jnp; indexing; broadcasting; is JAX a drop-in replacement for NumPy; np or jnp; mix
      NumPy and JAX; are all NumPy functions supported
    ".at[": overwrite a column of a 2D array;
      immutable; update an array in place; assign to an element; set one value of an array; at set;
      scatter; modify a row or slice; write into an array; increment an entry; change one element; item
      assignment does not work; fill part of a matrix; replace values at indices; swap two entries; set the
      diagonal; why can't I modify an array
    x64: float64; enable float64; enable x64; default dtype; use doubles; why is my array float32; more
      precision; only seven digits; int64; float64 is silently truncated; change the dtype; results are single
      precision; need higher accuracy; 64-bit integers
    device_put: device_get; move data to the GPU; convert an array to NumPy; copy back to the CPU; transfer;
      get a Python number from an array; bring results back to NumPy, pandas or Matplotlib; put an array on a
      device; host to device copy; convert to a list or a float; keep data on the GPU
    waits: item() is slow
  start/randomness:
    top: random number generation; np.random equivalent
    words: noise uniform gaussian integers dice draw permutation identical seed dict nested
    Random keys: draw samples from a Gaussian; get reproducible results;
      random numbers; set the seed; PRNGKey; jax.random; random key; reproducible results; sample
      from a normal distribution; shuffle; add noise; make runs repeatable; why does random need a key; random
      integers; uniform random values; random choice; random permutation; initialise weights randomly; fix the
      seed of an experiment
    split: split a key; new random numbers each call; same random numbers every time; subkeys; random numbers
      in vmap; random values are identical; independent random streams; reuse a key; a key for each batch
      element; random numbers do not change
    fold_in: random numbers in a loop; a fresh key at each step; random numbers inside scan
    tree.map: pytree; what is a pytree; tree map; nested dictionary of parameters; pass a dict of arrays;
      apply a function to every leaf; flatten parameters; group parameters together; lists, tuples and dicts
      as arguments; update all parameters at once; count parameters; nested structure
    state: stateful computation; keep state between calls; counter; mutable state; avoid global state; running
      total
    Pure functions: pure functions; what is a pure function; side effects; functional programming
  start/transformations:
    top: jit, grad and vmap; function transformations
    words: slope tangent decorator each every inputs basics
    jit: jit; just in time compilation; what does jit do; how to use jit; compile a function; jit decorator;
      when should I use jit; speed up a function by compiling it; where to put jit
    differentiates: grad; gradient; compute the derivative of a function; automatic differentiation;
      value_and_grad; argnums; gradient with respect to multiple arguments; slope of a function; value and
      gradient together; gradient of a loss; differentiate with respect to the second argument; how autodiff
      works
    vmap: vmap; vectorise a function; in_axes; batch a function; apply a function to every row; apply along an
      axis; map over one argument only; replace a loop over samples; evaluate a function on many inputs at
      once; add a batch dimension; out_axes; map over columns; keep one argument fixed; np.vectorize; get rid
      of a for loop
    compose: per-example gradients; combine jit, grad and vmap; order of transformations; gradient for each
      sample
    descent: linear regression; gradient descent; minimise a loss; simple optimisation loop; update the
      parameters
    refuses: gradient of a function that returns an array; grad needs a scalar; gradient with respect to an
      integer; elementwise derivative
  tracing/tracers:
    top: tracing; how jit works; what is a tracer; what is allowed inside jit; why does my code fail under
      jit; works without jit and fails with it; rules for jitted functions
    words: abstract concrete traced filter remove drop subset
    sees: tracer; print shows a tracer; what does Traced mean; abstract values
    jaxpr: jaxpr; make_jaxpr; see the computation graph
    Static and: static arguments; static_argnums; static_argnames; pass a string or flag to a jitted function;
      concrete and abstract values; make an argument constant; compile-time constant; which arguments should
      be static
    size: dynamic shapes; array size depends on an argument; output length depends on the data; arange or
      zeros with a variable size; reshape with a traced value
    jax.ds: dynamic slice; slice with a variable index inside jit; sliding window
    mask: boolean mask; boolean indexing; filter an array inside jit; select the elements that meet a
      condition; nonzero or unique under jit; remove negative values; drop rows by a condition; mean of
      selected entries
    Side effects: append to a list inside jit; print runs only once; escaped tracer; modify a global inside
      jit
    need values: convert a tracer to a float or int; NumPy functions fail inside jit; get the concrete value
  tracing/recompiling:
    top: recompilation; retracing; avoid recompiling; function compiles on every call; keeps compiling again;
      what triggers a compile; jit cache; why does it compile again; slow whenever the input changes; compiles
      at every step of my loop; stop recompilation
    words: pause stall lag again cache lengths shapes sizes signature
    explain_cache_misses: log compiles; explain cache misses; find out why it recompiled; count compilations;
      how often was it compiled; count the compiles; detect recompilation; number of traces
    weak: weak types; compiles twice
    last batch: the final batch is smaller
    bucket: variable length sequences; padding; inputs of different sizes; ragged arrays; input shape changes
      each call; batches of different sizes; arrays of unequal length; sequences of different lengths; lists
      of arrays with different shapes; pad to a fixed size; vmap over ragged data
    cache_dir: persistent compilation cache; save compiled code to disk; avoid compiling each time the script
      starts; reuse compilation between runs; slow start-up every run; cache compiled functions; skip
      compilation next time
    new function: lambda causes recompiles; jit inside a loop
  tracing/control-flow:
    top: control flow; loops and conditions inside jit
    words: exit early until converge tolerance terminate nested recursion steps minutes
    branch: if else; if statement in jit; cond; switch; jnp.where; conditional; piecewise function; choose
      between functions; do something only when a condition holds; skip a computation; select by an index;
      case statement; elif; branch on a value; where versus cond
    fori_loop: scan; lax.scan; for loop; while loop; fori_loop; loop over an array; iterate over elements;
      write a loop; while loop gradient; scan versus fori_loop; carry; break out of a loop early; repeat until
      converged; stop a loop when a condition is met; accumulate results in a loop; time stepping; loop inside
      jit; go through the rows one at a time; each step depends on the previous one; run a fixed number of
      steps; collect the outputs of a loop; how scan works; nested loops; variable number of iterations;
      iterate to a tolerance; loop over a list
    Adam: write an optimizer; Adam optimizer
    Compile time: slow compilation; long compile time; compiling takes minutes; loop is unrolled; reduce
      compile time; jit takes forever with a for loop; first call never finishes; jit hangs while compiling
    cores: pmap; parallelise; threads; use all cores; difference between pmap and vmap; multithreading; use
      several CPU cores; parallel for loop
  tracing/silent-errors:
    top: gotchas; pitfalls; sharp bits; common mistakes; wrong results with no error; debugging; how to debug
      JAX code; answer is wrong; unexpected output; find a bug; things to watch out for
    words: bug debug inspect inf digits accuracy overflow incorrect suspicious
    out of range: index out of bounds gives no error; bounds checking; checkify; reading past the end of an
      array; indices are clamped; assert inside jit; runtime checks
    cancellation: rounding error; loss of precision; float32 is inaccurate; results differ slightly from
      NumPy; sum is slightly off; numerical accuracy; variance is negative; small errors in the last digits;
      numerical stability
    stale: global variable change is ignored; closure keeps the old value; jitted function ignores my change;
      captured variable
    debug_nans: NaN; debug NaNs; loss is NaN; find where a NaN comes from; infinity; training produces NaNs;
      stop at the first NaN; simulation blows up; track down inf
    disable_jit: disable jit; run without compiling; eager mode; step through with a debugger; breakpoint;
      pdb; debug without jit; run as plain Python; deactivate compilation
    debug.print: debug print; print values inside jit; inspect intermediate values; see a variable's value in
      a compiled function; print inside jit; print inside scan
    TF32: TF32; matmul precision; results differ between CPU and GPU; matrix product is less accurate on the
      GPU
    NaN gradients: gradient is NaN; derivative is NaN at zero; sqrt or norm gives NaN gradient; safe division
    overflow: integer wraps round; sum comes out negative
  measuring/timing:
    top: benchmark my code; timeit; measure run time; execution time; how long a function takes; time a
      function correctly; compare the speed of two functions; which implementation is faster; how to
      benchmark; accurate timing; is my measurement right; timings vary; time JAX code
    words: stopwatch perf_counter clock microseconds milliseconds seconds benchmark instant elapsed
    Asynchronous: block_until_ready; asynchronous dispatch; async; timing is impossibly fast; wait for the
      result; synchronise; call returns immediately; timing is too good to be true; print takes all the time
    first call: warm up; the first run is slow; separate compile time from run time; second call is faster;
      exclude compilation from the timing; measure compile time
    fair: fair comparison with NumPy
    hot loop: printing the loss slows the loop
    passes NumPy: JAX is slower than NumPy; small arrays; how big before JAX wins; crossover; no speedup over
      NumPy; NumPy beats JAX
    repay: is compiling worth it; break even
  measuring/cost-model:
    top: estimate run time before running; how fast will it be on a GPU; cost model; performance model; back
      of the envelope; memory-bound or compute-bound; what limits my speed; would a GPU help; expected
      speedup; theoretical best speed; the fastest it could possibly run; how long should it take; is my speed
      reasonable; how much faster on a better GPU; predict performance; three limits
    words: theoretical forecast throughput bandwidth bound upgrade hardware
    launch: launch-bound; dispatch overhead; overhead of each call; latency; many small operations are slow;
      Python overhead
    bandwidth: memory-bound; bytes per second
    arithmetic: compute-bound; FLOPS; count operations; arithmetic intensity
    Inside a GPU: how a GPU works; GPU architecture; why GPUs are fast; HBM; CPU versus GPU; what are cores,
      warps and SMs
    constants: H100 specifications
  measuring/profiling:
    top: profiling;
      why is it slow; my code is slow; profiler; find the bottleneck; make it faster; performance; which
      part takes the time; diagnose; speedup checklist; where is the time going; slowest line; profile a
      script; optimise my JAX code; slower than expected; performance tips; what should I speed up; slow
      training
    words: hotspot line slowest utilisation usage percent idle optimise
    gaps: low GPU utilisation; the GPU is idle; GPU waits for Python; GPU usage is low
    Perfetto: TensorBoard; XProf; Perfetto; Nsight; record and view a trace
    timeline: see what the GPU is doing
  measuring/memory:
    top: reduce memory use; uses too much memory; memory consumption; does not fit on the GPU; memory blows
      up; save memory; memory keeps growing; too big for the card; crashes with large inputs; lower peak
      memory
    words: gigabytes GB RAM VRAM eats hogs grabs reserves allocates leak clear release footprint share users
    host or device: out of memory; OOM; GPU runs out of memory; free GPU memory; process dies when I increase
      the batch size; release or clear GPU memory; delete an array; resource exhausted
    PREALLOCATE: preallocation; memory fraction; limit GPU memory; share a GPU between processes; JAX takes
      all the GPU memory at the start; 75% of the card; nvidia-smi shows the memory full; run two programs on
      one GPU; allocate memory on demand; stop JAX reserving memory
    memory_analysis: how much memory a function needs; measure peak memory usage; ahead of time compilation;
      will it fit in memory; check memory use; memory profiler
    vmap: vmap runs out of memory; process in chunks; lax.map with batch_size; vmap over millions of points
      crashes; split a big batch into pieces; large intermediate arrays
    donat: donate_argnums; buffer donation; reuse the input buffer; avoid a copy; update in place without
      extra memory
    jax.checkpoint: gradient checkpointing; remat; gradients use too much memory; jax.checkpoint;
      backpropagation runs out of memory; memory of the backward pass; rematerialisation; checkpoint policy;
      trade computation for memory; gradient of a long simulation needs too much memory; activations
  maps/baseline:
    top: SOM; what is a self-organizing map; Kohonen map; how a SOM works; SOM algorithm in NumPy; explain
      self-organizing maps; what are SOMs good for
    words: kohonen neurons codebook prototypes lattice unsupervised
    best-matching: best matching unit; BMU; winner; neighbourhood radius; sigma
    batch rule: online versus batch training
    Quantization: quantization error; topographic error; is my map good; evaluate a map's quality; is the map
      trained well; measure how well the map fits
  maps/scan:
    top: port the SOM to JAX; online SOM training with scan
    layout: memory layout; transpose for speed; SIMD; structure of arrays
  maps/vmap:
    top: batch SOM with vmap
    nested: nested vmap; all pairs; double loop
  maps/arithmetic:
    top: a better algorithm
    segment_sum: group by; sum by label; scatter add
    matrix product: pairwise distances; distance matrix; nearest neighbour search; cdist
  maps/tuning:
    top: fastest SOM on a CPU; low-level optimisation
    roofline: roofline; how close to the hardware's peak; when to stop optimising
  maps/real-data:
    top: train a map on my data; clustering; cluster a CSV table or pandas DataFrame; SOM tutorial; how many epochs; customer
      segmentation; dimensionality reduction; use the som package on my own table; analyse real data with a
      SOM; worked example; group similar rows
    words: spreadsheet Excel CSV table survey blanks fields NA null dirty categories groups classify labels
    missing: handle missing values; NaN in my data; empty cells; incomplete rows; data with holes; some values
      are unknown
    score_samples: find outliers; anomaly detection; unusual rows; detect anomalies; flag bad records; rare
      events; faulty readings
    size of the map: map size; grid size; how big a map; number of neurons; choose the number of nodes or
      units; what shape should the grid be
    Standardise: normalise; standardise; preprocess the columns; features have different units; feature
      scaling
    U-matrix: U-matrix; find clusters on the map; cluster boundaries; visualise a map; how many clusters; see
      groups in my data
    Component planes: component planes; interpret the clusters; which features matter; plot each variable on
      the map
    in memory: data set larger than memory; streaming; out of core; huge file; train from disk
    Impute: fill in missing values
    add rows: update a map with new data; incremental training; partial_fit
  own/porting:
    top: convert NumPy code to JAX; port a simulation; move my existing program to JAX; speed up my Python
      code; Monte Carlo simulation; steps to migrate a project; rewrite a NumPy simulation in JAX; where to
      begin porting; accelerate existing scientific code; translate MATLAB or Fortran
    words: legacy existing codebase script migrate steps procedure workflow regression original
    program faster: when NumPy is the better choice;
      is JAX worth it; JAX versus NumPy; when not to use JAX; should I switch to JAX; is my
      problem a good fit for JAX; is rewriting worth the effort; what kind of code benefits
    compare: check the port gives the same results as NumPy; test against the original; JAX gives different
      answers from NumPy; verify the JAX version; unit test my port; find where two versions disagree
    chaos: results drift apart from NumPy's; trajectories diverge
    sweep: parameter sweep; run many simulations at once; ensemble; grid of parameter values; many initial
      conditions; scan over parameter values; independent runs in parallel
    Numba: Numba; Numba versus JAX; Cython
    DLPack: pass arrays to PyTorch or CuPy; export a compiled function; deploy; share arrays with PyTorch
      without copying; interoperability; save a compiled function
  own/classes:
    top: class; object oriented code; use classes with JAX; my own objects; structure a simulation as a class;
      keep state in an object
    words: attributes fields instance methods self struct namedtuple inheritance
    method: jit a class method; self argument; decorate a method; compile a method
    stale: changed attribute is ignored
    dataclass: register a custom pytree; pass an object to a jitted function; custom container;
      register_dataclass; config object; static fields
    Equinox: Equinox
    over an object: batch of objects; gradient with respect to an object's fields
  own/derivatives:
    top: derivatives; advanced autodiff
    words: partial derivatives sensitivities adjoint backward analytic
    finite differences: gradient check; check_grads; is my gradient correct; numerical gradient; test that
      derivatives are right; compare with numerical differentiation; gradient looks wrong
    has_aux: return extra values with the gradient; auxiliary outputs
    Jacobian: Jacobian; jacfwd; jacrev; jvp; vjp; forward mode; reverse mode; derivative of a vector-valued
      function; matrix of partial derivatives; directional derivative; forward or reverse mode; sensitivity of
      all outputs; Jacobian-vector product; vector-Jacobian product
    Hessian: Hessian; second derivative; higher order derivatives; curvature; Laplacian; Hessian-vector
      product; Newton's method; differentiate twice
    stop_gradient: detach; freeze parameters; block the gradient; treat as a constant; do not differentiate
      through a term; exclude something from differentiation; no_grad; straight-through estimator
    custom_jvp: custom gradient; define my own derivative; override a gradient; supply an analytic derivative;
      numerically stable gradient; non-differentiable function
    custom_vjp: implicit differentiation; root finding; fixed point; differentiate through Newton's method;
      custom backward pass; gradient through an iterative solver; find a root; solve a nonlinear equation
  own/fitting:
    top: curve fitting; curve_fit; nonlinear least squares; optimisation; maximum likelihood; parameter
      estimation; estimate unknown constants; fit a model to experimental data; calibrate a model; fit
      parameters to measurements; best-fit values; fit an ODE model; optimise with SciPy
    words: experiment measurements observations kinetic rate constants regression chi-squared residuals
      unknown Levenberg Marquardt coupled dynamical
    Diffrax: Diffrax; solve an ODE; integrate differential equations; odeint; solve_ivp; Runge Kutta; stiff
      system; simulate a dynamical system; initial value problem; adaptive step size; gradient through an ODE
      solver
    minimize: minimize returns the initial guess; optimizer stops at once
    jac=True: give JAX gradients to scipy.optimize; L-BFGS; minimise a function
    Standard errors: uncertainty of fitted parameters; error bars; confidence intervals; covariance; how
      certain are my estimates
    Bootstrap: bootstrap; resampling; fit many data sets at once; thousands of small fits; Optimistix
    pure_callback: call NumPy or SciPy inside jit; wrap an external Python library; non-JAX function; call a
      NumPy function from jitted code; run ordinary Python from compiled code; black-box function; library
      that JAX does not support
  own/loops:
    top: slow loop; speed up a loop; scan is slow; sequential code; millions of tiny steps; make a sequential
      loop faster; scan performance
    words: sequential status monitor far along percent done recurrent
    slower on a GPU: my simulation got slower on the GPU; the GPU is slower than the CPU
    history: record every step; save the trajectory; store intermediate states; output every nth step
    associative_scan: parallel scan; recurrence; cumulative sum; prefix sum; exponential moving average;
      parallelise a recurrence; linear filter; cumulative product
    callbacks: progress bar; tqdm; logging from a loop; how far along is a loop; io_callback; write to a file
      inside scan; show progress; monitor a running loop; print every hundred steps; save results during a
      loop
    unroll: loop unrolling
    both branches: cond is slow under vmap
  own/pde:
    top: solve a PDE; heat equation; diffusion; finite difference grid; Poisson
      equation; wave equation; fluid simulation; simulate on a grid; explicit or implicit time stepping;
      Laplace equation; finite elements or volumes; cellular automaton
    words: 2D 3D field temperature mesh boundary conditions Navier Stokes CFD advection reaction elliptic
      Schrödinger
    sparse matrix: conjugate gradient; solve a sparse linear system; iterative solver; spsolve
    does not say: cg does not converge; check the residual
    stencil: matrix-free operator; five-point Laplacian; neighbouring cells; np.roll
    inverse problem: adjoint method; differentiate through a PDE solver
    Precondition: preconditioner; FFT or spectral solver
    factorisation: LU decomposition; splu; direct solver
  own/particles:
    top: particle simulation; molecular dynamics; N-body; pairwise forces; Lennard-Jones; interacting agents;
      simulate many particles; MD; short-range interactions; agent-based model
    words: atoms molecules gravity stars galaxy collisions springs flocking potential Verlet periodic box
    neighbour list: cell list; find neighbours within a cutoff; KD-tree; avoid computing all pairs; points
      within a radius; spatial search; cKDTree
    overflow: neighbour list is full
  own/sampling:
    top: MCMC; Bayesian inference; Bayesian parameter estimation; sample a posterior; Markov chain Monte
      Carlo; Metropolis; emcee, PyMC or Stan; posterior distribution of my parameters; speed up my MCMC;
      sampling is slow; Bayesian model
    words: prior likelihood credible probabilistic sampler burn-in emcee
    chains: run many chains in parallel; walkers; vectorise chains
    NUTS: Hamiltonian Monte Carlo; HMC; BlackJAX; NumPyro; gradient-based sampler
    R-hat: have my chains converged; effective sample size
  own/puzzles:
    top: practice problems; exercises; challenges; test my understanding; quiz
  scale/gpu:
    top: HLO; see what XLA compiled; read the compiled program; optimise for the GPU; what runs on the GPU;
      inspect generated code; dump the compiler's output
    kernels: kernel fusion; what is a kernel; are operations fused
    CUDA graphs: command buffers; count kernel launches
    Tensor cores: use the tensor cores
    same numbers: deterministic results on a GPU; results change from run to run; nondeterminism; bitwise
      reproducible; not reproducible on a GPU; atomics; different answer each run on the GPU; make the GPU
      deterministic
    do not have: compile for a GPU without one
  scale/kernels:
    top: Pallas; write a custom kernel; write a GPU kernel; hand-written CUDA kernel; Triton; Mosaic; fuse
      operations by hand; beat XLA; low-level GPU programming
  scale/devices:
    top: multi GPU; use multiple GPUs; train on multiple GPUs; run on several cards in one machine; sharding;
      data parallel; split work across GPUs; only one GPU is used; simulate devices on a CPU; multiple cards
      in one workstation; distribute a computation over devices; parallel training; the second GPU is idle;
      array too big for one GPU; test multi-GPU code without GPUs
    words: workstation GPUs parallel idle replicate
    mesh: mesh; PartitionSpec; NamedSharding; split an array across devices
    Collectives: psum; all-reduce; average gradients across devices; communication between GPUs
    shard_map: shard_map; replace pmap; SPMD
    halo: domain decomposition; ghost cells
    paying: more GPUs are not faster; scaling efficiency; poor scaling; multiple GPUs are not twice as fast
    Pad rows: batch does not divide by the number of devices
  scale/slurm:
    top: Slurm; HPC; run on a university cluster; supercomputer; batch scheduler; shared computing cluster;
      cluster job
    words: scheduler queue partition allocation login university institute PBS
    job script: sbatch; job script; submit a job; request a GPU; srun; how much memory, time and cores to
      request
    module load: modules; environment on the cluster
    log: job prints no output; output is buffered
    Killed: job killed; oom-kill; job ran out of memory
    has its GPUs: job does not see the GPU
  scale/nodes:
    top: multi node; multi host; run across multiple machines; distributed training; MPI;
      jax.distributed.initialize; multiple processes; more than one computer; scale beyond a single machine;
      connect several hosts
    words: hosts network InfiniBand ranks servers
    Hangs: job hangs; NCCL; timeout
    own rows: load different data in each process
  scale/training:
    top: train a neural network; deep learning; Flax; NNX; Optax; training loop; classifier; MLP; machine
      learning; build a model with layers; which neural network library; coming from Keras or TensorFlow;
      image classifier; use an optimiser
    words: net layers CNN transformer epochs SGD dropout learning rate interrupted continue
    prefetch: data loader; feed batches to the GPU; loading data is slow; minibatches; load data efficiently;
      DataLoader; input pipeline; GPU waits for data
    bfloat16: mixed precision; half precision training
    resume: checkpoint; Orbax; save a model; save and load network weights; continue an interrupted run;
      resume training; restore parameters; write weights to disk; restart after a crash
    PyTorch: JAX versus PyTorch; coming from PyTorch
    Linen: Linen or NNX; Haiku
  scale/where-next:
    top: further reading; what to learn next; other resources
    FFI: call C, C++ or Fortran code; foreign function
    flags: XLA_FLAGS; compiler options
    Model parallelism: large language model; model too big for one GPU; FSDP
  reference/symptoms:
    top: list of error messages; troubleshooting; FAQ
    find my GPU: GPU not detected; JAX does not see my GPU; GPU not found; not using the GPU; JAX only sees
      the CPU; CUDA not available; GPU not working
    like a leak: memory leak
    is zero: zero gradient; gradients are all zero
    os.fork: multiprocessing deadlock; use a process pool
    pytree class: pytree constructor
    too new: version conflict; broke after upgrading; incompatible versions
    makes it slower: jit is slower than no jit
  reference/scipy:
    top: SciPy; SciPy equivalents; which SciPy functions does JAX have; jax.scipy; FFT and signal processing;
      linear algebra; statistics; numerical integration; can I use SciPy with JAX; replace a SciPy function;
      is this function available in JAX
    words: cubic eigenvalues convolution filter quad distributions supported
    Interpolation: cubic spline; interp1d; lookup table; interpolate; RegularGridInterpolator; CubicSpline
    Special functions: Bessel function; gamma function
    Sparse: sparse matrix support; BCOO; scipy.sparse; CSR matrix
  reference/cheat-sheet:
    top: cheatsheet; quick reference; NumPy equivalents
    Save: save an array to a file
  reference/glossary:
    top: definitions; terminology
  reference/installing:
    source: source code; git clone; repository; GitHub
    Colab: Google Colab; free GPU in the cloud
    conda: Anaconda; mamba; Miniconda; conda environment
    Docker: container; NGC image
    Apptainer: Singularity
    Particular: install on Windows; WSL; install on a Mac; Apple silicon M1; Metal; ARM; AMD ROCm; TPU; RTX
      5090
  reference/api:
    top: API reference; documentation
    Save: save a trained map; load a map
    Draw: plot a map
  reference/from-minisom:
    top: MiniSom; switch from MiniSom
  reference/benchmarks:
    top: how fast is som; fastest SOM library; speed compared with other SOM packages
  reference/edition:
    top: what hardware ran the book; where the numbers come from
    Build it: build the book; build the site locally
