CALL enable_plan_optimizer = <enabled>
