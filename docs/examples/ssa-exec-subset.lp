% "In SSA, EXEC at a use is a subset of EXEC at the def, so an SDWA instruction may move to its
% use." For `propose sdwa-move`.

allow(S) :- property("IsSSA"), exec_subset(S).
